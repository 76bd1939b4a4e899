#include "formats/normalization.hpp"

#include <algorithm>
#include <utility>

#include "graph/errors.hpp"

namespace tenon::core {

Var mean_over(Var x, const Extents& axes) {
  return x.reduce(Op::ReduceMean, axes);
}

Var variance_over(Var x, Var mean, const Extents& axes) {
  const Var deviation = x - mean;
  return mean_over(deviation * deviation, axes);
}

Var normalize_from(Op op, Var x, int64_t axis, Var scale, Var bias, float epsilon) {
  const Shape shape = x.shape();
  Shape row(shape.size(), 1);
  std::copy(shape.begin() + x.axis(axis), shape.end(), row.begin() + x.axis(axis));
  const auto fits = [&](Var parameter) {
    if (!parameter) {
      return true;
    }
    // An extent that is not fixed has to match a parameter's, unless that is 1.
    const auto matches = [](const Dim& a, const Dim& b) {
      return a == b || (a != 1 && a.is_constant() && !b.is_constant());
    };
    return parameter.dtype() == x.dtype() &&
           std::ranges::equal(parameter.with_rank(shape.size()).shape(), row, matches);
  };
  const bool is_fused = fits(scale) && fits(bias);
  Vars inputs{x.merge(axis, -1)};
  if (is_fused && scale) {
    inputs.push_back(scale.flat());
  }
  if (is_fused && bias) {
    inputs.resize(2);
    inputs.push_back(bias.flat());
  }
  const Var y = emit(op, inputs, {attribute::real("epsilon", epsilon)}).reshape(shape);
  return is_fused ? y : plus(scale ? y.cast(scale.dtype()) * scale : y, bias);
}

Var mean_square_of_channels(Var x, int64_t size) {
  // The channels become the height of an image with one channel, over which a window slides.
  const Var mean =
      emit(Op::AveragePool, {(x * x).merge(2, -1).unsqueeze(1)},
           {attribute::integers("kernel", {size, 1}), attribute::integers("strides", {1, 1}),
            attribute::integers("dilations", {1, 1}),
            attribute::integers("pads", {(size - 1) / 2, 0, size / 2, 0}),
            attribute::flag("ceil_mode", false), attribute::flag("count_pads", true),
            attribute::flag("channels_last", false)});
  return mean.reshape(x.shape());
}

}  // namespace tenon::core
