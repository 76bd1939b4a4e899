#pragma once

#include <span>
#include <string_view>

#include "draft.hpp"

namespace tenon::conform {

/// An arrangement of nodes that a pass or a fusion looks for. A draw may be a near miss: a value
/// inside it is also an output, or a constant or an axis is not the expected one.
struct Pattern {
  std::string_view name;
  void (*draw)(Draft& draft);
};

/// Around Conv and MatMul, at sizes that reach their specialised kernels.
std::span<const Pattern> layer_patterns();

/// Composites spelled out as exporters write them, and chains of cheap operators.
std::span<const Pattern> formula_patterns();

/// Returns `value`, after at times making it an output, which no rewrite may then lose.
ValueId perhaps_exposed(Draft& draft, ValueId value);

/// Up to `most` elementwise nodes after x: activations, and arithmetic with scalars, with vectors
/// along `channel_axis`, with whole tensors and with earlier values.
ValueId add_chain(Draft& draft, ValueId x, size_t channel_axis, int64_t most);

}  // namespace tenon::conform
