// Matrix products.
#include <array>

#include "formats/einsum.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// As a matrix whose rows are the first `count` axes.
Var as_matrix(Var x, int64_t count) {
  return x.merge(count, -1).merge(0, count - 1);
}

/// The result keeps the axes that were merged into rows, so that an epilogue can follow.
Var dense(Var x, int64_t row_axes, Var weights) {
  return matmul(x.merge(row_axes, -1), weights);
}

Results mul(Call& call) {
  call.allow({"scale_x", "scale_y", "scale_out"});  // For oneDNN's int8 kernel.
  const Var weights = call.input("Y");
  const int64_t split = call.positive("y_num_col_dims", 1);
  const Var y = dense(call.input(), call.positive("x_num_col_dims", 1), as_matrix(weights, split));
  const Shape shape = weights.shape();
  return y.unmerge(-1, {shape.begin() + split, shape.end()});
}

Results fc(Call& call) {
  call.allow({"@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@"});
  Var weights = call.input("W").expect_rank("the weight matrix", 2, 2);
  if (call.flag("padding_weights")) {
    weights = weights.slice(0, 0, weights.extent(0) - 4).slice(1, 0, weights.extent(1) - 4);
  }
  const Var y = dense(call.input("Input"), call.positive("in_num_col_dims", 1), weights);
  return fused_activation(call, "activation_type",
                          call.has("Bias") ? y + call.input("Bias").flat() : y);
}

Results product(Call& call) {
  const bool is_old = call.type() == "matmul";
  if (call.integer("head_number", 1) != 1) {
    throw unsupported("the attribute \"head_number\" is implemented only for 1");
  }
  const Var y =
      matmul(call.input("X"), call.input("Y"), call.flag(is_old ? "transpose_X" : "trans_x"),
             call.flag(is_old ? "transpose_Y" : "trans_y"));
  return times(y, call.real("alpha", 1));
}

Results addmm(Call& call) {
  return times(matmul(call.input("X"), call.input("Y")), call.real("Alpha", 1)) +
         times(call.input("Input"), call.real("Beta", 1));
}

Results dot(Call& call) {
  return (call.input("X") * call.input("Y")).reduce(Op::ReduceSum, {-1}).squeeze(-1);
}

Results einstein_sum(Call& call) {
  return einsum(call.text("equation"), call.inputs("Operands"));
}

Results linear(Call& call) {
  return matmul(call.input(), call.input("W"), false, call.flag("transpose_weight")) +
         call.input("Bias");
}

constexpr auto kLinearRules = std::to_array<Rule>({
    {"addmm", addmm},
    {"dot", dot},
    {"einsum", einstein_sum},
    {"fc", fc},
    {"linear_v2", linear},
    {"matmul matmul_v2 bmm", product},
    {"mul", mul},
});

}  // namespace

Rules linear_rules() {
  return kLinearRules;
}

}  // namespace tenon::core::paddle
