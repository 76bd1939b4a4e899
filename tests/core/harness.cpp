#include "tests/core/harness.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/errors.hpp"
#include "loader/library.hpp"

namespace tenon::core::test {

Options make_options(Settings settings) {
  Options options;
  options.set("plugin_dir", own_folder() + "/../lib/tenon");
  options.log.min_level = TENON_LOG_ERROR;
  for (const auto& [key, value] : settings) {
    options.set(key, value);
  }
  return options;
}

Evaluator& evaluator() {
  static const BackendList kBackends(make_options({{"backend", "reference"}}), Log({}));
  static ConstantEvaluator shared(kBackends.reference());
  return shared;
}

Tensor floats(Extents extents, const Floats& values) {
  const std::vector<double> wide(values.begin(), values.end());
  return Tensor::from_doubles(DType::Float32, std::move(extents), wide);
}

Tensor integers(Extents extents, const Extents& values, DType dtype) {
  return Tensor::from_integers(dtype, std::move(extents), values);
}

Tensor random_floats(Extents extents, uint32_t seed, float spread) {
  Tensor tensor(DType::Float32, std::move(extents));
  std::minstd_rand engine(seed * 7919 + 1);
  const float step = 2 * spread / static_cast<float>(std::minstd_rand::max());
  std::generate_n(tensor.mutable_data<float>(), tensor.count(),
                  [&] { return static_cast<float>(engine()) * step - spread; });
  return tensor;
}

Floats to_floats(const Tensor& tensor) {
  Floats values(static_cast<size_t>(tensor.count()));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(tensor.as_double(static_cast<int64_t>(i)));
  }
  return values;
}

double relative_error(const Floats& actual, const Floats& expected) {
  if (actual.size() != expected.size()) {
    return INFINITY;
  }
  double difference = 0;
  double norm = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    difference = std::hypot(difference, actual[i] - expected[i]);
    norm = std::hypot(norm, expected[i]);
  }
  return difference / norm;
}

ValueId Net::in(const Extents& extents, DType dtype) {
  return input("input" + std::to_string(graph().inputs.size()), dtype, extents);
}

ValueId Net::weights(Extents extents, float spread) {
  return constant(random_floats(std::move(extents), ++count_, spread));
}

ValueId Net::op(Op code, std::vector<ValueId> inputs, Attributes attributes) {
  set_node_name(fmt::format("{}{}", name_of(code), graph().nodes.size()));
  return find_declaration(code)->shape_rule == "broadcast"
             ? elementwise(code, std::move(inputs), std::move(attributes))
             : add(code, std::move(inputs), std::move(attributes));
}

ValueId Net::conv(ValueId x, int64_t channels, int64_t kernel, int64_t stride) {
  const int64_t inputs = shape(x)[1].constant();
  const float spread = std::sqrt(3.0F / static_cast<float>(inputs * kernel * kernel));
  return op(
      Op::Conv, {x, weights({channels, inputs, kernel, kernel}, spread), weights({channels})},
      {attribute::integers("strides", {stride, stride}), attribute::integers("dilations", {1, 1}),
       attribute::integers("pads", Dims(4, kernel / 2)), attribute::integer("groups", 1),
       attribute::flag("channels_last", false)});
}

ValueId Net::mean(ValueId x, Dims axes) {
  return op(Op::ReduceMean, {x}, {attribute::integers("axes", std::move(axes))});
}

Graph Net::done(std::initializer_list<ValueId> outputs) {
  for (const ValueId value : outputs) {
    output(value);
  }
  return std::move(*this).finish();
}

Runner::Runner(Graph graph, Options options)
    : model(std::make_shared<const Model>(source_of(std::move(graph)), std::move(options))),
      session(model) {}

Floats Runner::run(const std::vector<Tensor>& inputs) {
  trace = {};
  session.run(views_of(inputs), &trace);
  return output(0);
}

Extents Runner::extents(size_t index) const {
  const tenon_tensor& tensor = session.outputs()[index];
  return {tensor.shape, tensor.shape + tensor.rank};
}

Floats Runner::output(size_t index) const {
  const tenon_tensor& tensor = session.outputs()[index];
  return to_floats(Tensor(DType{tensor.dtype}, extents(index), tensor.data, nullptr));
}

Names Runner::steps() const {
  Names names;
  for (const TracedStep& step : trace.steps) {
    names.push_back(model->backends()[step.backend].name() + ":" +
                    join(step.ops, "+", [](Op code) { return name_of(code); }));
  }
  return names;
}

std::vector<tenon_tensor> views_of(const std::vector<Tensor>& tensors) {
  std::vector<tenon_tensor> views;
  views.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    views.push_back({nullptr, tensor.data(), tensor.extents().data(),
                     static_cast<int32_t>(tensor.extents().size()),
                     static_cast<tenon_dtype>(tensor.dtype())});
  }
  return views;
}

Names operators_of(const Graph& graph) {
  Names names;
  for (const Node& node : graph.nodes) {
    names.emplace_back(name_of(node.op));
  }
  return names;
}

}  // namespace tenon::core::test
