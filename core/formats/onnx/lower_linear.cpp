// Matrix products and determinants.
#include <array>

#include "formats/einsum.hpp"
#include "formats/onnx/rules.hpp"

namespace tenon::core::onnx {
namespace {

Results matrix_product(Call& call) {
  return matmul(call.input(0), call.input(1));
}

Results gemm(Call& call) {
  call.allow({"broadcast"});  // Before opset 7 it had to be asked for.
  const Var a = call.input(0).expect_rank("A", 2, 2);
  const Var b = call.input(1).expect_rank("B", 2, 2);
  const Var y =
      times(matmul(a, b, call.flag("transA"), call.flag("transB")), call.real("alpha", 1));
  const float beta = call.real("beta", 1);
  return call.has(2) && beta != 0 ? y + times(call.input(2).expect_rank("C", 0, 2), beta) : y;
}

Results fused_matmul(Call& call) {
  const auto operand = [&](size_t index, std::string_view batch_flag) {
    return call.flag(batch_flag) ? call.input(index).move_axis(0, -2) : call.input(index);
  };
  const Var a = operand(0, "transBatchA");
  const Var b = operand(1, "transBatchB");
  return times(matmul(a, b, call.flag("transA"), call.flag("transB")), call.real("alpha", 1));
}

Results einstein_sum(Call& call) {
  return einsum(call.text("equation"), call.inputs());
}

Results determinant(Call& call) {
  return call.input(0).apply(Op::Det);
}

constexpr auto kLinearRules = std::to_array<Rule>({
    {"Det", determinant},
    {"Einsum", einstein_sum},
    {"Gemm", gemm},
    {"MatMul", matrix_product},
    {"com.microsoft.FusedMatMul", fused_matmul},
});

}  // namespace

Rules linear_rules() {
  return kLinearRules;
}

}  // namespace tenon::core::onnx
