// Operators into which ONNX Runtime's optimizer has fused a bias or an activation.
#include <array>
#include <utility>

#include "formats/onnx/rules.hpp"
#include "formats/onnx/window.hpp"

namespace tenon::core::onnx {
namespace {

Results biased_gelu(Call& call) {
  const bool is_fast = call.node().op.ends_with("FastGelu");
  return emit(Op::Gelu, {plus(call.input(0), call.optional(1))},
              {attribute::text("form", is_fast ? "tanh" : "erf")});
}

/// `first` and `second` are the parameters of the activations that take any.
Var activate(Call& call, Var x, float first, float second) {
  const std::string_view name =
      call.choice("activation", {"Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "Clip"});
  if (name == "LeakyRelu") {
    return emit(Op::LeakyRelu, {x}, {attribute::real("alpha", first)});
  }
  if (name == "HardSigmoid") {
    return emit(Op::HardSigmoid, {x},
                {attribute::real("alpha", first), attribute::real("beta", second)});
  }
  if (name == "Clip") {
    return emit(Op::Clip, {x}, {attribute::real("min", first), attribute::real("max", second)});
  }
  if (call.text("activation", "").empty()) {
    return x;
  }
  return x.apply(name == "Relu" ? Op::Relu : (name == "Tanh" ? Op::Tanh : Op::Sigmoid));
}

Results fused_conv(Call& call) {
  std::vector<float> parameters = call.reals("activation_params");
  parameters.resize(2);
  const Var y = convolve(call, call.input(0), call.input(1), call.optional(2));
  return activate(call, plus(y, call.optional(3)), parameters[0], parameters[1]);
}

Results fused_gemm(Call& call) {
  const Var y = find_lowering("Gemm")(call).items.front().tensor;
  const bool is_leaky = call.text("activation", "") == "LeakyRelu";
  return activate(call, y, call.real("activation_alpha", is_leaky ? 0.01F : 0.2F),
                  call.real("activation_beta", 0.5F));
}

constexpr auto kFusedRules = std::to_array<Rule>({
    {"com.microsoft.BiasGelu", biased_gelu},
    {"com.microsoft.FastGelu", biased_gelu},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
});

}  // namespace

Rules fused_rules() {
  return kFusedRules;
}

}  // namespace tenon::core::onnx
