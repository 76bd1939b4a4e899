#include "widening.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "derived_graph.hpp"
#include "lowering.hpp"
#include "narrowing.hpp"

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
  // A window without taps gives its type's lowest value.
  return node.op() == Op::MaxPool && may_have_empty_window(node);
}

/// The graph's own values keep their numbers, and the float32 twins of 16-bit ones follow.
class Widener {
 public:
  Widener(sdk::Host host, sdk::Graph graph, bool fuse)
      : host_(host), fuse_(fuse), forms_(graph.value_count()), result_(graph) {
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
      result_.copy_node(node, same, same);
      return;
    }
    const bool reads_rounded = !fuse_ || is_step_function(node);
    result_.copy_node(
        node, [&](const sdk::Value& value) { return read_wide(node, value, reads_rounded); },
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
      result_.add_conversion(reader, Op::Cast, value.index(), forms.wide);
    }
    return forms.wide;
  }

  void narrow(const sdk::Node& served, const sdk::Value& value) {
    Forms& forms = forms_[value.index()];
    if (!forms.has_narrow) {
      result_.add_conversion(served, Op::Cast, forms.wide, value.index());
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

}  // namespace

bool may_have_empty_window(const sdk::Node& pool) {
  const auto kernel = pool.integers("kernel");
  const auto pads = pool.integers("pads");
  bool may_miss = pool.input(0).count() == 0;
  for (size_t i = 0; i < pads.size(); ++i) {
    const size_t axis = i % kernel.size();
    may_miss = may_miss || pads[i] >= (pool.integers("dilations")[axis] == 1 ? kernel[axis] : 1);
  }
  return may_miss;
}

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
  graph.copy_node(node, widen, widen);
  const tenon_graph view = graph.view({}, {});
  return supports(sdk::Node(view, 0));
}

sdk::Program compile_widened(sdk::Host host, sdk::Graph graph, const Target& target, bool fuse) {
  bool has_halves = false;
  for (uint32_t i = 0; i < graph.value_count(); ++i) {
    has_halves = has_halves || is_half(graph.value(i).dtype());
  }
  if (!has_halves) {
    return compile_narrowed(host, graph, target, fuse);
  }
  return Widener(host, graph, fuse).result().compile(graph, [&](sdk::Graph widened) {
    return compile_narrowed(host, widened, target, fuse);
  });
}

}  // namespace tenon::cpu
