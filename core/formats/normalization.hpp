// Normalizations, and the statistics that they use.
#pragma once

#include "formats/var.hpp"

namespace tenon::core {

Var mean_over(Var x, const Extents& axes);
Var variance_over(Var x, Var mean, const Extents& axes);

/// LayerNorm or RmsNorm over the axes from `axis` on, with any scale and bias that broadcast.
Var normalize_from(Op op, Var x, int64_t axis, Var scale, Var bias, float epsilon);

/// The mean of the squares over `size` neighbouring channels, padded with zeros.
Var mean_square_of_channels(Var x, int64_t size);

}  // namespace tenon::core
