// Between 8-bit levels and the real numbers that they stand for.
#pragma once

#include "data.hpp"
#include "graph/quantization.hpp"
#include "noise.hpp"

namespace tenon::conform {

using core::Quantization;

/// In float32.
Tensor to_reals(const Tensor& levels, const Quantization& meaning);

/// As Quantize, but for the error that `noise` makes before rounding, if it is not null.
Tensor to_levels(const Tensor& reals, const Quantization& meaning, Noise* noise = nullptr);

}  // namespace tenon::conform
