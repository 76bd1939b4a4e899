// Reductions, scans along an axis, Softmax and the losses.
#include <array>
#include <limits>

#include "formats/axes.hpp"
#include "formats/onnx/rules.hpp"

namespace tenon::core::onnx {
namespace {

/// The axes of a Reduce operator, and what becomes of them.
class Reduction {
 public:
  explicit Reduction(Call& call)
      : input_(call.input(0)),
        axes_(call.list("axes", 1).value_or(Dims())),
        keeps_axes_(call.flag("keepdims", true)) {
    // PyTorch lets a scalar be reduced over an axis that it does not have.
    axes_ = input_.rank() == 0 ? Dims() : normalize_axes(axes_, input_.rank());
    if (!call.flag("noop_with_empty_axes") && axes_.empty()) {
      axes_ = to_shape(axis_range(0, input_.rank()));
    }
  }

  Var input() const { return input_; }

  /// The input in a type that can take roots and logarithms.
  Var real_input() const {
    return is_float(input_.dtype()) ? input_.widened() : input_.cast(DType::Float64);
  }

  Var of(Var x, Op op = Op::ReduceSum) const {
    return emit(op, {x}, {attribute::integers("axes", axes_)});
  }

  Var finish(Var reduced) const {
    const Var y = reduced.cast(input_.dtype());
    return keeps_axes_ ? y : y.reshape(remove_axes(input_.shape(), axes_));
  }

 private:
  Var input_;
  Dims axes_;
  bool keeps_axes_;
};

template <Op op>
Results reduce(Call& call) {
  const Reduction reduction(call);
  return reduction.finish(reduction.of(reduction.input(), op));
}

Results reduce_l1(Call& call) {
  const Reduction sum(call);
  return sum.finish(sum.of(sum.input().apply(Op::Abs)));
}

Results reduce_l2(Call& call) {
  const Reduction sum(call);
  const Var x = sum.real_input();
  return sum.finish(sum.of(x * x).apply(Op::Sqrt));
}

Results reduce_sum_square(Call& call) {
  const Reduction sum(call);
  const Var x = sum.input().widened();
  return sum.finish(sum.of(x * x));
}

Results reduce_log_sum(Call& call) {
  const Reduction sum(call);
  return sum.finish(sum.of(sum.real_input()).apply(Op::Log));
}

Results reduce_log_sum_exp(Call& call) {
  const Reduction sum(call);
  const Var x = sum.real_input();
  const Var peak = sum.of(x, Op::ReduceMax);
  const Var is_finite =
      is_less(peak.apply(Op::Abs), x.like(std::numeric_limits<double>::infinity()));
  const Var shift = where(is_finite, peak, x.like(0));
  return sum.finish(sum.of((x - shift).apply(Op::Exp)).apply(Op::Log) + shift);
}

Var find_extreme(Op op, Var x, int64_t axis, bool prefers_last) {
  return emit(op, {x},
              {attribute::integer("axis", static_cast<int64_t>(x.axis(axis))),
               attribute::text("ties", prefers_last ? "last" : "first")});
}

template <Op op>
Results arg_extreme(Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const Var index = find_extreme(op, call.input(0), axis, call.flag("select_last_index"));
  return call.flag("keepdims", true) ? index : index.squeeze(axis);
}

Results top_k(Call& call) {
  call.allow({"sorted"});  // Sorted is one of the orders that it permits.
  const Var x = call.input(0);
  const Dim k = call.opset() < 10 ? call.integer("k") : call.input(1).integer();
  return emit_all(
      Op::TopK, {x},
      {attribute::integer("axis", static_cast<int64_t>(x.axis(call.integer("axis", -1)))),
       attribute::integer("k", k), attribute::flag("largest", call.flag("largest", true))});
}

Results cumulate(Call& call) {
  const Var x = call.input(0);
  return emit(Op::Cumulate, {x},
              {attribute::integers("axis", normalize_axes({call.input(1).integer()}, x.rank())),
               attribute::text("reduction", call.node().op == "CumSum" ? "add" : "mul"),
               attribute::flag("exclusive", call.flag("exclusive")),
               attribute::flag("reverse", call.flag("reverse"))});
}

Var log_softmax(Var x, int64_t axis) {
  return emit(Op::LogSoftmax, {x}, {attribute::integer("axis", axis)});
}

Var hardmax(Var x, int64_t axis) {
  const Var places = iota(x.builder(), x.extent(axis)).along(x.axis(axis), x.rank());
  return is_equal(places, find_extreme(Op::ArgMax, x, axis, false)).cast(x.dtype());
}

/// Before opset 13 these take all the axes from `axis` on as one.
template <Var (*function)(Var, int64_t)>
Results along_axis(Call& call) {
  const Var x = call.input(0);
  const bool merges = call.opset() < 13;
  const int64_t fallback = merges && x.rank() > 1 ? 1 : -1;
  const auto axis = static_cast<int64_t>(x.axis(call.integer("axis", fallback)));
  return function(merges ? x.merge(axis, -1) : x, axis).reshape(x.shape());
}

Var negative_log_likelihood(Call& call, Var log_chances) {
  Var targets = call.input(1).cast(DType::Int64);
  Var is_ignored;
  if (call.find("ignore_index") != nullptr) {
    is_ignored = is_equal(targets, targets.like_size(call.integer("ignore_index")));
    targets = where(is_ignored, targets.like(0), targets);
  }
  const Var chosen = log_chances.gather_elements(1, targets.unsqueeze(1)).squeeze(1).widened();
  Var weights = call.has(2) ? call.input(2).widened().gather(0, targets)
                            : chosen.like(1).expand(targets.shape());
  Var losses = chosen.apply(Op::Neg) * weights;
  if (is_ignored) {
    losses = where(is_ignored, losses.like(0), losses);
    weights = where(is_ignored, weights.like(0), weights);
  }
  const auto total = [](Var x) { return x.flat().reduce(Op::ReduceSum, {0}).scalar(); };
  const std::string_view reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction != "none") {
    losses = reduction == "sum" ? total(losses) : total(losses) / total(weights);
  }
  return losses.cast(log_chances.dtype());
}

Results negative_log_likelihood_loss(Call& call) {
  return negative_log_likelihood(call, call.input(0));
}

Results softmax_cross_entropy_loss(Call& call) {
  const Var log_chances = log_softmax(call.input(0), 1);
  return {negative_log_likelihood(call, log_chances), log_chances};
}

constexpr auto kReductionRules = std::to_array<Rule>({
    {"ArgMax", arg_extreme<Op::ArgMax>},
    {"ArgMin", arg_extreme<Op::ArgMin>},
    {"CumProd", cumulate},
    {"CumSum", cumulate},
    {"Hardmax", along_axis<hardmax>},
    {"LogSoftmax", along_axis<log_softmax>},
    {"NegativeLogLikelihoodLoss", negative_log_likelihood_loss},
    {"ReduceL1", reduce_l1},
    {"ReduceL2", reduce_l2},
    {"ReduceLogSum", reduce_log_sum},
    {"ReduceLogSumExp", reduce_log_sum_exp},
    {"ReduceMax", reduce<Op::ReduceMax>},
    {"ReduceMean", reduce<Op::ReduceMean>},
    {"ReduceMin", reduce<Op::ReduceMin>},
    {"ReduceProd", reduce<Op::ReduceProd>},
    {"ReduceSum", reduce<Op::ReduceSum>},
    {"ReduceSumSquare", reduce_sum_square},
    {"Softmax", along_axis<softmax>},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss},
    {"TopK", top_k},
});

}  // namespace

Rules reduction_rules() {
  return kReductionRules;
}

}  // namespace tenon::core::onnx
