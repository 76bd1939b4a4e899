#include "unsigned_levels.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "../lowering.hpp"
#include "derived_graph.hpp"
#include "zero_points.hpp"

namespace tenon::cpu::int8 {
namespace {

constexpr int8_t kZero = 0;

/// Whether the node's kernel takes that input only as uint8.
bool needs_unsigned(const sdk::Node& node, size_t input) {
  if (is_product(node)) {
    return input == 0;
  }
  return node.op() == Op::MaxPool || node.input_quantization(input) != nullptr;
}

bool needs_rewriting(const sdk::Node& node) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (needs_unsigned(node, i) && node.input(i).dtype() == DType::Int8) {
      return true;
    }
  }
  return node.output_quantization() != nullptr && node.output().dtype() == DType::Int8;
}

/// Whether the node means the same if all its int8 operands are 128 higher.
bool only_moves(const sdk::Node& node) {
  switch (node.op()) {
    case Op::Reshape:
    case Op::Transpose:
    case Op::Slice:
    case Op::Concat:
    case Op::Expand:
    case Op::Gather:
    case Op::GatherElements:
    case Op::GatherND:
    case Op::Resize:
    case Op::MaxPool:
      return true;
    case Op::Pad:
      return node.has_input(1);
    default:
      return false;
  }
}

/// The graph's own values keep their numbers, and the uint8 twins of int8 ones follow.
class Unsigner {
 public:
  Unsigner(sdk::Host host, sdk::Graph graph)
      : host_(host), forms_(graph.value_count()), result_(graph) {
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
    uint32_t twin = TENON_NO_VALUE;
    bool has_own = true;
    bool is_output = false;
  };

  /// Whether a node that can work in either form should use the twins.
  bool prefers_twins(const sdk::Node& node) const {
    if (node.op() == Op::Quantize) {
      return true;
    }
    if (node.op() != Op::Dequantize && !only_moves(node) && !node.is_quantized()) {
      return false;
    }
    bool found = node.op() == Op::MaxPool;
    node.for_each_value(
        [&](const sdk::Value& value) { found = found || !forms_[value.index()].has_own; });
    return found;
  }

  void add(const sdk::Node& node) {
    const bool uses_twins = prefers_twins(node);
    std::vector<uint32_t> inputs(node.input_count(), TENON_NO_VALUE);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!node.has_input(i)) {
        continue;
      }
      // A product takes its second factor in whichever form there is.
      const sdk::Value value = node.input(i);
      const bool is_twin = needs_unsigned(node, i) ||
                           (uses_twins && !(is_product(node) && forms_[value.index()].has_own));
      inputs[i] = is_twin && value.dtype() == DType::Int8 ? twin(node, value) : own(node, value);
    }
    if (is_integer_product(node) && node.input(0).dtype() == DType::Int8 && !node.has_input(2)) {
      inputs[2] = result_.add_scalar(DType::Int8, &kZero);
    }
    std::vector<uint32_t> outputs;
    for (size_t i = 0; i < node.output_count(); ++i) {
      const sdk::Value value = node.output(i);
      outputs.push_back(value.index());
      if (value.dtype() == DType::Int8 && (uses_twins || node.is_quantized())) {
        outputs[i] = result_.add_value(value, DType::UInt8, false, nullptr);
        forms_[value.index()].twin = outputs[i];
        forms_[value.index()].has_own = false;
      }
    }
    result_.add_like(node, std::move(inputs), std::move(outputs));
    if (forms_[node.output().index()].is_output) {
      own(node, node.output());
    }
  }

  uint32_t own(const sdk::Node& served, const sdk::Value& value) {
    Forms& forms = forms_[value.index()];
    if (!std::exchange(forms.has_own, true)) {
      result_.add_conversion(served, Op::BitCast, forms.twin, value.index());
    }
    return value.index();
  }

  uint32_t twin(const sdk::Node& served, const sdk::Value& value) {
    Forms& forms = forms_[value.index()];
    if (forms.twin == TENON_NO_VALUE) {
      const bool is_constant = value.is_constant();
      forms.twin =
          result_.add_value(value, DType::UInt8, is_constant, is_constant ? flip(value) : nullptr);
      if (!is_constant) {
        result_.add_conversion(served, Op::BitCast, value.index(), forms.twin);
      }
    }
    return forms.twin;
  }

  const uint8_t* flip(const sdk::Value& value) const {
    const auto count = static_cast<size_t>(value.count());
    if (count == 0) {
      return nullptr;
    }
    return host_.pack<uint8_t>({&value, 1}, "unsigned", count, [&](uint8_t* levels) {
      std::ranges::transform(std::span(value.data<uint8_t>(), count), levels,
                             [](uint8_t bits) { return bits ^ 0x80; });
    });
  }

  sdk::Host host_;
  std::vector<Forms> forms_;
  DerivedGraph result_;
};

}  // namespace

sdk::Program compile_unsigned(sdk::Host host, sdk::Graph graph, const Target& target, bool fuse) {
  const auto compile = [&](sdk::Graph rewritten) {
    sdk::StepBuilder steps(host, rewritten);
    lower_partition(steps, target, fuse);
    return std::move(steps).finish();
  };
  bool has_product = false;
  for (uint32_t i = 0; i < graph.node_count(); ++i) {
    const sdk::Node node = graph.node(i);
    has_product = has_product || is_product(node);
    const bool may_join_product =
        has_product && node.op() == Op::Quantize && node.output().dtype() == DType::Int8;
    if (may_join_product || needs_rewriting(node)) {
      return Unsigner(host, graph).result().compile(graph, compile);
    }
  }
  return compile(graph);
}

}  // namespace tenon::cpu::int8
