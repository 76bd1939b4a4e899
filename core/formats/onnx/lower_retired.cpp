// Operators that ONNX dropped, but that converters from Keras, CNTK and Core ML wrote.
#include <array>

#include "formats/onnx/rules.hpp"

namespace tenon::core::onnx {
namespace {

Results affine(Call& call) {
  return times(call.input(0), call.real("alpha", 1)) + call.real("beta", 0);
}

Results scale(Call& call) {
  return times(call.input(0), call.real("scale", 1));
}

Results image_scaler(Call& call) {
  const Var y = times(call.input(0), call.real("scale", 1));
  const Var biases = float_list(call.builder(), call.reals("bias")).cast(y.dtype());
  return biases.count() == 0 ? y : y + biases.along(1, y.rank());
}

/// alpha * op(beta * x)
template <Op op>
Results stretched(Call& call) {
  return times(times(call.input(0), call.real("beta")).apply(op), call.real("alpha"));
}

/// The border is left, top, right and bottom, and `scale` is the height and width.
Results crop(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 4, 4);
  const Dims border = call.integers("border", 4, 0);
  Dims size{x.extent(2) - border[1] - border[3], x.extent(3) - border[0] - border[2]};
  if (call.find("scale") != nullptr) {
    size = call.integers("scale", 2, 0);
  }
  return x.slice(2, border[1], size[0]).slice(3, border[0], size[1]);
}

constexpr auto kRetiredRules = std::to_array<Rule>({
    {"Affine", affine},
    {"Crop", crop},
    {"ImageScaler", image_scaler},
    {"ParametricSoftplus", stretched<Op::Softplus>},
    {"Scale", scale},
    {"ScaledTanh", stretched<Op::Tanh>},
});

}  // namespace

Rules retired_rules() {
  return kRetiredRules;
}

}  // namespace tenon::core::onnx
