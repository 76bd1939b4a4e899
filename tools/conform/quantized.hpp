// Seeded cases with quantized nodes, in the forms that fold_quantization leaves. Each is a float32
// case whose values are given scales and zero points that suit their ranges.
#pragma once

#include <span>
#include <string_view>

#include "generator.hpp"

namespace tenon::conform {

std::span<const Op> quantized_operators();
Case draw_quantized_node(core::Evaluator& reference, Op op, uint64_t seed);

/// Each is "quantized_" and the name of a pattern.
std::span<const std::string_view> quantized_pattern_names();
Case draw_quantized_pattern(core::Evaluator& reference, std::string_view name, uint64_t seed);

}  // namespace tenon::conform
