#include "narrowing.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "derived_graph.hpp"
#include "half_fit.hpp"
#include "int8/unsigned_levels.hpp"
#include "vector/function.hpp"
#include "vector/operators.hpp"
#include "widening.hpp"

namespace tenon::cpu {
namespace {

bool holds(HalfFit fit) {
  return fit == HalfFit::Modest || fit == HalfFit::Large;
}

bool is_product(const sdk::Node& node) {
  return node.op() == Op::Conv || node.op() == Op::MatMul;
}

bool only_moves(const sdk::Node& node) {
  const Op op = node.op();
  return op == Op::Reshape || op == Op::Transpose || op == Op::Slice || op == Op::Concat ||
         op == Op::Pad || (op == Op::Resize && vector::resize_only_copies(node)) ||
         (op == Op::MaxPool && !may_have_empty_window(node));
}

/// Only the GEMM kernel sets long sums aside.
bool is_long_depthwise(const sdk::Node& product) {
  constexpr int64_t kMostTaps = 128;
  const sdk::Value weights = product.input(1);
  return product.op() == Op::Conv && product.integer("groups") > 1 && weights.extent(1) == 1 &&
         weights.count() / weights.extent(0) > kMostTaps;
}

/// Whether the model itself asks for a result in float32. A Cast that widening.hpp added has no
/// attribute.
bool is_models_own_upcast(const sdk::Node& node) {
  return node.op() == Op::Cast && !node.attributes().empty() && is_float(node.input(0).dtype()) &&
         node.output().dtype() == DType::Float32;
}

/// Converting an element takes as long as float16 saves on 8 multiply-adds, and a step that
/// converts costs something however small it is.
bool pays_for_conversions(const sdk::Node& product) {
  constexpr double kForTheSteps = 32768;
  const sdk::Value x = product.input(0);
  const sdk::Value weights = product.input(1);
  const int64_t depth =
      product.op() == Op::Conv ? weights.count() / weights.extent(0) : x.shape().back();
  const auto results = static_cast<double>(product.output().count());
  return results * static_cast<double>(depth) >=
         8 * (results + static_cast<double>(x.count())) + kForTheSteps;
}

/// The graph's own values keep their numbers, and the float16 twins of float32 ones follow.
class Narrower {
 public:
  Narrower(sdk::Host host, sdk::Graph graph, const vector::Kernels& kernels)
      : host_(host), kernels_(kernels), forms_(graph.value_count()), result_(graph) {
    for (uint32_t i = 0; i < graph.node_count(); ++i) {
      const sdk::Node node = graph.node(i);
      add(node);
      if (std::ranges::count(graph.outputs(), node.output().index()) != 0) {
        own(node, node.output());
      }
    }
  }

  const DerivedGraph& result() const { return result_; }

 private:
  struct Forms {
    uint32_t twin = TENON_NO_VALUE;
    bool has_own = true;
    bool is_born_half = false;
    bool is_gate = false;  ///< Its magnitude is at most 1.
    bool is_computed = false;
    bool is_pinned = false;  ///< It follows from a value that the model computed and then upcast.
  };

  void add(const sdk::Node& node) {
    describe_results(node);
    if (node.op() == Op::Cast && !is_models_own_upcast(node) && skip_cast(node)) {
      return;
    }
    const auto read_own = [&](const sdk::Value& value) { return own(node, value); };
    if (!runs_in_halves(node)) {
      result_.copy_node(node, read_own, [](const sdk::Value& value) { return value.index(); });
      return;
    }
    std::vector<uint32_t> inputs(node.input_count(), TENON_NO_VALUE);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.has_input(i)) {
        // Weights are rounded as they are packed, after any transform.
        inputs[i] = is_product(node) && i == 1 ? node.input(i).index() : twin(node, node.input(i));
      }
    }
    const uint32_t output = result_.add_value(node.output(), DType::Float16, false, nullptr);
    bear(node.output(), output);
    result_.add_like(node, std::move(inputs), {output});
  }

  void describe_results(const sdk::Node& node) {
    // Exporters of mixed precision put such Casts round the nodes that overflow.
    bool is_pinned = is_models_own_upcast(node) && of(node.input(0)).is_computed;
    node.for_each_value([&](const sdk::Value& value) { is_pinned |= of(value).is_pinned; });
    for (size_t i = 0; i < node.output_count(); ++i) {
      of(node.output(i)).is_computed = true;
      of(node.output(i)).is_pinned = is_pinned && node.output(i).dtype() == DType::Float32;
    }
    const Op op = node.op();
    of(node.output()).is_gate =
        op == Op::Sigmoid || op == Op::HardSigmoid || op == Op::Tanh ||
        ((op == Op::Reshape || op == Op::Transpose) && of(node.input(0)).is_gate);
  }

  /// Notes that `value` comes into being as its float16 twin.
  void bear(const sdk::Value& value, uint32_t twin) {
    of(value).twin = twin;
    of(value).has_own = false;
    of(value).is_born_half = true;
  }

  /// A Cast between a value and what can be its twin needs no step.
  bool skip_cast(const sdk::Node& node) {
    const sdk::Value from = node.input(0);
    const sdk::Value to = node.output();
    if (from.dtype() == DType::Float16 && to.dtype() == DType::Float32 && !from.is_constant()) {
      bear(to, from.index());
      return true;
    }
    if (of(from).is_born_half && to.dtype() == DType::Float16) {
      result_.add_conversion(node, Op::Reshape, of(from).twin, to.index());
      return true;
    }
    return false;
  }

  bool runs_in_halves(const sdk::Node& node) {
    bool is_plain = !node.is_quantized() && !of(node.output()).is_pinned;
    node.for_each_value([&](const sdk::Value& value) {
      is_plain = is_plain && value.dtype() == DType::Float32 && value.count() != 0;
    });
    if (!is_plain) {
      return false;
    }
    return is_product(node) ? product_runs_in_halves(node)
                            : (only_moves(node) || has_kernel(node)) && inputs_are_halves(node);
  }

  bool product_runs_in_halves(const sdk::Node& node) {
    if ((node.op() == Op::MatMul && node.flag("transpose_a")) || is_long_depthwise(node)) {
      return false;
    }
    return !node.input(0).is_constant() && node.input(1).is_constant() &&
           (!node.has_input(2) || node.input(2).is_constant()) &&
           (of(node.input(0)).is_born_half || pays_for_conversions(node)) &&
           holds(fit_of(node.input(1))) &&
           (!node.has_input(2) || fit_of(node.input(2)) != HalfFit::Overflows);
  }

  bool has_kernel(const sdk::Node& node) {
    const auto call = vector::find_real_function(node);
    if (!call || kernels_.elementwise(call->function) == nullptr) {
      return false;
    }
    if (node.op() == Op::Mul) {
      // The square of 256 overflows.
      const auto is_tame = [&](const sdk::Value& x) { return x.is_constant() || of(x).is_gate; };
      return is_tame(node.input(0)) || is_tame(node.input(1));
    }
    const auto fits = [](float x) { return holds(find_half_fit(x)); };
    const bool is_clip = node.op() == Op::Clip;
    return (fits(call->alpha) || (is_clip && call->alpha < -kLargestHalf)) &&
           (fits(call->beta) || (is_clip && call->beta > kLargestHalf));
  }

  /// Whether one was computed in float16, and no other but a small gate needs converting.
  bool inputs_are_halves(const sdk::Node& node) {
    bool has_half = false;
    for (size_t i = 0; i < node.input_count(); ++i) {
      if (!node.has_input(i)) {
        continue;
      }
      const sdk::Value value = node.input(i);
      const bool is_at_hand = of(value).twin != TENON_NO_VALUE ||
                              (of(value).is_gate && value.count() < node.output().count());
      if (value.is_constant() ? fit_of(value) != HalfFit::Modest : !is_at_hand) {
        return false;
      }
      has_half = has_half || of(value).is_born_half;
    }
    return has_half;
  }

  /// Kept in the store, so that a new plan does not read the weights again.
  HalfFit fit_of(const sdk::Value& constant) const {
    return *host_.pack<HalfFit>({&constant, 1}, "fit in float16", 1, [&](HalfFit* fit) {
      const auto* elements = host_.fetch<float>(constant, TENON_FETCH_FOR_PACKING);
      *fit = find_half_fit(constant.count(), [&](int64_t i) { return elements[i]; });
    });
  }

  uint32_t own(const sdk::Node& served, const sdk::Value& value) {
    if (!std::exchange(of(value).has_own, true)) {
      result_.add_conversion(served, Op::Cast, of(value).twin, value.index());
    }
    return value.index();
  }

  uint32_t twin(const sdk::Node& served, const sdk::Value& value) {
    uint32_t& twin = of(value).twin;
    if (twin == TENON_NO_VALUE && value.is_constant()) {
      twin = result_.add_value(value, DType::Float16, true, round_constant(value));
    } else if (twin == TENON_NO_VALUE) {
      twin = result_.add_value(value, DType::Float16, false, nullptr);
      result_.add_conversion(served, Op::Cast, value.index(), twin);
    }
    return twin;
  }

  const Float16* round_constant(const sdk::Value& value) const {
    const auto count = static_cast<size_t>(value.count());
    return host_.pack<Float16>({&value, 1}, "float16", count, [&](Float16* halves) {
      const std::span elements(host_.fetch<float>(value, TENON_FETCH_FOR_PACKING), count);
      std::ranges::transform(elements, halves, [](float element) { return Float16(element); });
    });
  }

  Forms& of(const sdk::Value& value) { return forms_[value.index()]; }

  sdk::Host host_;
  const vector::Kernels& kernels_;
  std::vector<Forms> forms_;
  DerivedGraph result_;
};

}  // namespace

sdk::Program compile_narrowed(sdk::Host host, sdk::Graph graph, const Target& target, bool fuse) {
  const auto compile = [&](sdk::Graph rewritten) {
    return int8::compile_unsigned(host, rewritten, target, fuse);
  };
  if (target.half_microkernels == nullptr) {
    return compile(graph);
  }
  return Narrower(host, graph, *target.half_vectors).result().compile(graph, compile);
}

}  // namespace tenon::cpu
