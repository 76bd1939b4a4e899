#pragma once

#include "formats/paddle/program.hpp"

namespace tenon::core::paddle {

/// A frozen quantized model multiplies integers that are held as floats, and scales the product
/// afterwards. This moves each scale to the factor that it belongs to, as the other encodings have
/// it.
void unfreeze(Block& block, const Program& program);

}  // namespace tenon::core::paddle
