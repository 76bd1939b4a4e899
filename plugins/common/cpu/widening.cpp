#include "widening.hpp"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "lowering.hpp"

namespace tenon::cpu {
namespace {

bool is_half(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16;
}

bool touches_halves(const sdk::Node& node) {
  bool found = false;
  node.for_each_value([&](const sdk::Value& value) { found = found || is_half(value.dtype()); });
  return found;
}

/// Whether rounding an operand can move the result by more than a rounding.
bool is_step_function(const sdk::Node& node) {
  const Op op = node.op();
  return op == Op::Floor || op == Op::Ceil || op == Op::Round || op == Op::Sign || op == Op::Mod ||
         !is_float(node.output(node.output_count() - 1).dtype());
}

/// Whether the node's result in float32 may round to another than the declared one.
bool differs_in_float32(const sdk::Node& node) {
  if (node.op() == Op::Cast) {
    // Two roundings are not one. (Integers that float32 rounds overflow a float16 anyway.)
    const DType from = node.input(0).dtype();
    return from == DType::Float64 || (node.output().dtype() == DType::BFloat16 && is_integer(from));
  }
  if (node.op() != Op::MaxPool) {
    return false;
  }
  // A window without taps gives its type's lowest value.
  const auto kernel = node.integers("kernel");
  const auto pads = node.integers("pads");
  bool may_miss = node.input(0).count() == 0;
  for (size_t i = 0; i < pads.size(); ++i) {
    const size_t axis = i % kernel.size();
    may_miss = may_miss || pads[i] >= (node.integers("dilations")[axis] == 1 ? kernel[axis] : 1);
  }
  return may_miss;
}

/// A graph's names are views of whole C strings.
const char* c_string(std::string_view name) {
  return name.data();
}

/// A graph that borrows its names, shapes and attributes from another.
class DerivedGraph {
 public:
  uint32_t add_value(const sdk::Value& like, DType dtype, bool is_constant, const void* data) {
    value_pointers_.push_back(&values_.emplace_back(
        tenon_value{sizeof(tenon_value), static_cast<tenon_dtype>(dtype), c_string(like.name()),
                    like.shape().data(), static_cast<uint32_t>(like.rank()), is_constant ? 1U : 0U,
                    data, like.constant_id()}));
    return static_cast<uint32_t>(values_.size() - 1);
  }

  /// The kernels take a Cast's types from its values, so it needs no attributes.
  void add_node(const sdk::Node& origin, Op op, std::vector<uint32_t> inputs,
                std::vector<uint32_t> outputs) {
    const auto attributes =
        origin.attributes().first(op == Op::Cast ? 0 : origin.attributes().size());
    const std::vector<uint32_t>& reads = lists_.emplace_back(std::move(inputs));
    const std::vector<uint32_t>& writes = lists_.emplace_back(std::move(outputs));
    node_pointers_.push_back(&nodes_.emplace_back(tenon_node{
        sizeof(tenon_node), static_cast<tenon_op>(op), c_string(origin.name()), reads.data(),
        writes.data(), attributes.data(), static_cast<uint32_t>(reads.size()),
        static_cast<uint32_t>(writes.size()), static_cast<uint32_t>(attributes.size())}));
    origins_.push_back(origin.index());
  }

  uint32_t origin_of(uint32_t node) const { return origins_[node]; }

  /// Valid until something is added.
  tenon_graph view(std::span<const uint32_t> inputs, std::span<const uint32_t> outputs) const {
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

 private:
  std::deque<tenon_value> values_;
  std::deque<tenon_node> nodes_;
  std::deque<std::vector<uint32_t>> lists_;
  std::vector<const tenon_value*> value_pointers_;
  std::vector<const tenon_node*> node_pointers_;
  std::vector<uint32_t> origins_;
};

/// Adds a copy of `node` whose values are those that `read` and `write` give for its own.
template <typename Read, typename Write>
void copy_node(DerivedGraph& graph, const sdk::Node& node, const Read& read, const Write& write) {
  std::vector<uint32_t> inputs(node.input_count(), TENON_NO_VALUE);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.has_input(i)) {
      inputs[i] = read(node.input(i));
    }
  }
  std::vector<uint32_t> outputs(node.output_count());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = write(node.output(i));
  }
  graph.add_node(node, node.op(), std::move(inputs), std::move(outputs));
}

/// The graph's own values keep their numbers, and the float32 twins of 16-bit ones follow.
class Widener {
 public:
  Widener(sdk::Host host, sdk::Graph graph, bool fuse)
      : host_(host), fuse_(fuse), forms_(graph.value_count()) {
    for (uint32_t i = 0; i < graph.value_count(); ++i) {
      const sdk::Value value = graph.value(i);
      result_.add_value(value, value.dtype(), value.is_constant(), value.data());
    }
    for (const uint32_t output : graph.outputs()) {
      forms_[output].is_output = true;
    }
    for (uint32_t i = 0; i < graph.node_count(); ++i) {
      add(graph.node(i));
    }
  }

  const DerivedGraph& result() const { return result_; }

 private:
  struct Forms {
    uint32_t wide = TENON_NO_VALUE;
    bool has_narrow = true;
    bool wide_is_rounded = true;
    bool is_output = false;
  };

  void add(const sdk::Node& node) {
    bool inputs_are_narrow = true;
    node.for_each_value([&](const sdk::Value& value) {
      inputs_are_narrow = inputs_are_narrow && forms_[value.index()].has_narrow;
    });
    // Nodes that only move elements, such as a Gather from an embedding table, need no widening.
    if (!touches_halves(node) || (inputs_are_narrow && supports(node))) {
      const auto same = [](const sdk::Value& value) { return value.index(); };
      copy_node(result_, node, same, same);
      return;
    }
    const bool reads_rounded = !fuse_ || is_step_function(node);
    copy_node(
        result_, node,
        [&](const sdk::Value& value) { return read_wide(node, value, reads_rounded); },
        [&](const sdk::Value& value) { return write_wide(value); });
    for (size_t i = 0; i < node.output_count(); ++i) {
      Forms& forms = forms_[node.output(i).index()];
      if (forms.is_output || node.op() == Op::Cast) {
        narrow(node, node.output(i));
      }
      if (node.op() == Op::Cast) {
        forms.wide = TENON_NO_VALUE;
      }
    }
  }

  uint32_t write_wide(const sdk::Value& value) {
    if (!is_half(value.dtype())) {
      return value.index();
    }
    Forms& forms = forms_[value.index()];
    forms = {result_.add_value(value, DType::Float32, false, nullptr), false, false,
             forms.is_output};
    return forms.wide;
  }

  uint32_t read_wide(const sdk::Node& reader, const sdk::Value& value, bool rounded) {
    if (!is_half(value.dtype())) {
      return value.index();
    }
    Forms& forms = forms_[value.index()];
    if (forms.wide != TENON_NO_VALUE && (forms.wide_is_rounded || !rounded)) {
      return forms.wide;
    }
    narrow(reader, value);
    const float* constant = value.is_constant() ? widen_constant(value) : nullptr;
    forms.wide = result_.add_value(value, DType::Float32, value.is_constant(), constant);
    forms.wide_is_rounded = true;
    if (!value.is_constant()) {
      result_.add_node(reader, Op::Cast, {value.index()}, {forms.wide});
    }
    return forms.wide;
  }

  void narrow(const sdk::Node& served, const sdk::Value& value) {
    Forms& forms = forms_[value.index()];
    if (!forms.has_narrow) {
      result_.add_node(served, Op::Cast, {forms.wide}, {value.index()});
      forms.has_narrow = true;
    }
  }

  const float* widen_constant(const sdk::Value& value) const {
    const auto count = static_cast<size_t>(value.count());
    if (count == 0) {
      return nullptr;
    }
    const std::string format = "widened " + std::string(name_of(value.dtype()));
    return host_.pack<float>({&value, 1}, format, count, [&](float* wide) {
      const auto widen = [](auto half) { return static_cast<float>(half); };
      if (value.dtype() == DType::Float16) {
        std::ranges::transform(std::span(value.data<Float16>(), count), wide, widen);
      } else {
        std::ranges::transform(std::span(value.data<BFloat16>(), count), wide, widen);
      }
    });
  }

  sdk::Host host_;
  bool fuse_;
  std::vector<Forms> forms_;
  DerivedGraph result_;
};

sdk::Program compile(sdk::Host host, sdk::Graph graph, const Target& target, bool fuse) {
  sdk::StepBuilder steps(host, graph);
  lower_partition(steps, target, fuse);
  return std::move(steps).finish();
}

}  // namespace

sdk::Answer supports_widened(const sdk::Node& node) {
  sdk::Answer answer = supports(node);
  if (answer || !touches_halves(node) || differs_in_float32(node)) {
    return answer;
  }
  DerivedGraph graph;
  const auto widen = [&](const sdk::Value& value) {
    if (is_half(value.dtype())) {
      return graph.add_value(value, DType::Float32, false, nullptr);
    }
    return graph.add_value(value, value.dtype(), value.is_constant(), value.data());
  };
  copy_node(graph, node, widen, widen);
  const tenon_graph view = graph.view({}, {});
  return supports(sdk::Node(view, 0));
}

sdk::Program compile_widened(sdk::Host host, sdk::Graph graph, const Target& target, bool fuse) {
  bool has_halves = false;
  for (uint32_t i = 0; i < graph.value_count(); ++i) {
    has_halves = has_halves || is_half(graph.value(i).dtype());
  }
  if (!has_halves) {
    return compile(host, graph, target, fuse);
  }
  const Widener widener(host, graph, fuse);
  const tenon_graph view = widener.result().view(graph.inputs(), graph.outputs());
  sdk::Program program = compile(host, sdk::Graph(view), target, fuse);
  for (sdk::Step& step : program.steps) {
    for (uint32_t& node : step.nodes) {
      node = widener.result().origin_of(node);
    }
    step.nodes.erase(std::unique(step.nodes.begin(), step.nodes.end()), step.nodes.end());
  }
  return program;
}

}  // namespace tenon::cpu
