// Reductions, scans and sorting.
#include <array>
#include <cmath>

#include "formats/axes.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// The axes of a reduction, and what becomes of them. With none listed, it takes all.
class Reduction {
 public:
  Reduction(Call& call, std::string_view axes, std::string_view keep, std::string_view all)
      : shape_(call.input().shape()), keeps_axes_(call.flag(keep)) {
    const Dims listed = call.list(axes);
    const bool takes_all = call.flag(all) || listed.empty() || shape_.empty();
    axes_ =
        takes_all ? to_shape(axis_range(0, shape_.size())) : normalize_axes(listed, shape_.size());
  }

  Var of(Var x, Op op = Op::ReduceSum) const {
    return emit(op, {x}, {attribute::integers("axes", axes_)});
  }

  Var finish(Var y) const { return keeps_axes_ ? y : y.reshape(remove_axes(shape_, axes_)); }

 private:
  Shape shape_;
  bool keeps_axes_;
  Dims axes_;
};

template <Op op>
Results reduce(Call& call) {
  call.allow({"in_dtype"});
  const Reduction reduction(call, "dim", "keep_dim", "reduce_all");
  const Var x = call.input();
  const bool widens =
      op == Op::ReduceSum && (x.dtype() == DType::Bool || x.dtype() == DType::Int32);
  const bool is_logical = call.type() == "reduce_all" || call.type() == "reduce_any";
  const DType dtype = call.dtype("out_dtype", is_logical ? DType::Bool
                                              : widens   ? DType::Int64
                                                         : x.dtype());
  return reduction.finish(reduction.of(x.cast(dtype), op));
}

Results log_sum_exp(Call& call) {
  const Reduction sum(call, "axis", "keepdim", "reduce_all");
  const Var peak = sum.of(call.input(), Op::ReduceMax);
  return sum.finish(sum.of((call.input() - peak).apply(Op::Exp)).apply(Op::Log) + peak);
}

Results frobenius_norm(Call& call) {
  call.allow({"in_dtype", "out_dtype"});
  const Reduction sum(call, "dim", "keep_dim", "reduce_all");
  return sum.finish(sum.of(call.input() * call.input()).apply(Op::Sqrt));
}

Results p_norm(Call& call) {
  call.allow({"epsilon"});  // Only the gradient uses it.
  const Reduction sum(call, "axis", "keepdim", "asvector");
  const Var x = call.input();
  const double order = call.real("porder", 2);
  if (order == 2) {
    return sum.finish(sum.of(x * x).apply(Op::Sqrt));
  }
  if (order == 0) {
    return sum.finish(sum.of(x.cast(DType::Bool).cast(x.dtype())));
  }
  if (std::isinf(order)) {
    return sum.finish(sum.of(x.apply(Op::Abs), order > 0 ? Op::ReduceMax : Op::ReduceMin));
  }
  const Var total = sum.of(elementwise(Op::Pow, {x.apply(Op::Abs), x.like(order)}));
  return sum.finish(elementwise(Op::Pow, {total, x.like(1 / order)}));
}

template <Op op>
Results arg_extreme(Call& call) {
  const bool flattens = call.flag("flatten") || call.input().rank() == 0;
  const Var x = flattens ? call.input().flat() : call.input();
  call.allow({"axis"});
  const int64_t axis = flattens ? 0 : call.axis_of(x, 0);
  const Var index =
      emit(op, {x}, {attribute::integer("axis", axis), attribute::text("ties", "first")})
          .cast(call.dtype("dtype", DType::Int64));
  return call.flag("keepdims") ? index.with_rank(call.input().rank()) : index.squeeze(axis);
}

Results best(Var x, int64_t axis, const Dim& count, bool is_largest) {
  const Vars found = emit_all(Op::TopK, {x},
                              {attribute::integer("axis", axis), attribute::integer("k", count),
                               attribute::flag("largest", is_largest)});
  return Results(found[0]).with("Indices", found[1]);
}

Results top_k(Call& call) {
  call.allow({"sorted"});  // Sorted is one of the orders that it permits.
  const Var x = call.input();
  return best(x, call.axis_of(x, -1), call.size("k", {"K"}, 1), call.flag("largest", true));
}

Results argsort(Call& call) {
  call.allow({"stable"});
  const int64_t axis = call.axis_of(call.input(), -1);
  return best(call.input(), axis, call.input().extent(axis), call.flag("descending"));
}

Results cumulate(Call& call) {
  const Var x = call.flag("flatten") ? call.input().flat() : call.input().with_rank(1);
  return emit(Op::Cumulate, {x},
              {attribute::integer("axis", call.axis_of(x, call.integer("dim", -1))),
               attribute::text("reduction", call.type() == "cumsum" ? "add" : "mul"),
               attribute::flag("exclusive", call.flag("exclusive")),
               attribute::flag("reverse", call.flag("reverse"))});
}

constexpr auto kReductionRules = std::to_array<Rule>({
    {"arg_max", arg_extreme<Op::ArgMax>},
    {"arg_min", arg_extreme<Op::ArgMin>},
    {"argsort", argsort},
    {"cumsum cumprod", cumulate},
    {"frobenius_norm", frobenius_norm},
    {"logsumexp", log_sum_exp},
    {"p_norm", p_norm},
    {"reduce_max reduce_any", reduce<Op::ReduceMax>},
    {"reduce_mean mean", reduce<Op::ReduceMean>},
    {"reduce_min reduce_all", reduce<Op::ReduceMin>},
    {"reduce_prod", reduce<Op::ReduceProd>},
    {"reduce_sum", reduce<Op::ReduceSum>},
    {"top_k top_k_v2", top_k},
});

}  // namespace

Rules reduction_rules() {
  return kReductionRules;
}

}  // namespace tenon::core::paddle
