#include "derived_graph.hpp"

#include <tenon/sdk/versioned.hpp>

namespace tenon::cpu {
namespace {

constexpr uint32_t kNoOrigin = UINT32_MAX;

/// A graph's names are views of whole C strings.
const char* c_string(std::string_view name) {
  return name.data();
}

}  // namespace

DerivedGraph::DerivedGraph(sdk::Graph source) {
  for (uint32_t i = 0; i < source.value_count(); ++i) {
    const sdk::Value value = source.value(i);
    add_value(value, value.dtype(), value.is_constant(), value.data());
  }
}

uint32_t DerivedGraph::add_value(const sdk::Value& like, DType dtype, bool is_constant,
                                 const void* data) {
  value_pointers_.push_back(&values_.emplace_back(
      tenon_value{sizeof(tenon_value), static_cast<tenon_dtype>(dtype), c_string(like.name()),
                  like.shape().data(), static_cast<uint32_t>(like.rank()), is_constant ? 1U : 0U,
                  data, like.constant_id()}));
  return static_cast<uint32_t>(values_.size() - 1);
}

uint32_t DerivedGraph::add_scalar(DType dtype, const void* data) {
  value_pointers_.push_back(&values_.emplace_back(
      tenon_value{sizeof(tenon_value), static_cast<tenon_dtype>(dtype), "", nullptr, 0, 1, data}));
  return static_cast<uint32_t>(values_.size() - 1);
}

tenon_node& DerivedGraph::add_node(const sdk::Node& origin, Op op, std::vector<uint32_t> inputs,
                                   std::vector<uint32_t> outputs) {
  const std::vector<uint32_t>& reads = lists_.emplace_back(std::move(inputs));
  const std::vector<uint32_t>& writes = lists_.emplace_back(std::move(outputs));
  origins_.push_back(origin.index());
  node_pointers_.push_back(&nodes_.emplace_back(
      tenon_node{sizeof(tenon_node), static_cast<tenon_op>(op), c_string(origin.name()),
                 reads.data(), writes.data(), nullptr, static_cast<uint32_t>(reads.size()),
                 static_cast<uint32_t>(writes.size())}));
  return nodes_.back();
}

void DerivedGraph::add_conversion(const sdk::Node& served, Op op, uint32_t input, uint32_t output) {
  add_node(served, op, {input}, {output});
  origins_.back() = kNoOrigin;
}

const tenon_quantization* DerivedGraph::adapt(const tenon_quantization* meaning, DType before,
                                              uint32_t after) {
  if (meaning == nullptr || DType{values_[after].dtype} == before) {
    return meaning;
  }
  std::vector<int32_t>& zeros =
      zero_points_.emplace_back(meaning->zero_points, meaning->zero_points + meaning->count);
  for (int32_t& zero : zeros) {
    zero += 128;
  }
  tenon_quantization& adapted = meanings_.emplace_back(read_versioned(meaning));
  adapted.zero_points = zeros.data();
  return &adapted;
}

void DerivedGraph::add_like(const sdk::Node& origin, std::vector<uint32_t> inputs,
                            std::vector<uint32_t> outputs) {
  tenon_node& node = add_node(origin, origin.op(), std::move(inputs), std::move(outputs));
  node.attributes = origin.attributes().data();
  node.attribute_count = static_cast<uint32_t>(origin.attributes().size());
  if (!origin.is_quantized()) {
    return;
  }
  std::vector<const tenon_quantization*>& meanings = meaning_lists_.emplace_back(node.input_count);
  for (size_t i = 0; i < node.input_count; ++i) {
    if (origin.has_input(i)) {
      meanings[i] = adapt(origin.input_quantization(i), origin.input(i).dtype(), node.inputs[i]);
    }
  }
  for (size_t i = 0; i < node.output_count; ++i) {
    meanings.push_back(
        adapt(origin.output_quantization(i), origin.output(i).dtype(), node.outputs[i]));
  }
  node.quantizations = meanings.data();
}

tenon_graph DerivedGraph::view(std::span<const uint32_t> inputs,
                               std::span<const uint32_t> outputs) const {
  return {sizeof(tenon_graph),
          static_cast<uint32_t>(values_.size()),
          static_cast<uint32_t>(nodes_.size()),
          static_cast<uint32_t>(inputs.size()),
          static_cast<uint32_t>(outputs.size()),
          value_pointers_.data(),
          node_pointers_.data(),
          inputs.data(),
          outputs.data()};
}

sdk::Program DerivedGraph::compile(sdk::Graph source,
                                   const std::function<sdk::Program(sdk::Graph)>& compiler) const {
  const tenon_graph derived = view(source.inputs(), source.outputs());
  sdk::Program program = compiler(sdk::Graph(derived));
  for (sdk::Step& step : program.steps) {
    for (uint32_t& node : step.nodes) {
      node = origins_[node];
    }
    std::erase(step.nodes, kNoOrigin);
  }
  return program;
}

}  // namespace tenon::cpu
