// Chance alone would leave a small tier blind to some faults. So an operator's first cases are
// each drawn again until they have one property: odd sizes, no elements, many, or an attribute
// or optional input without which the result would be another.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "generator.hpp"

namespace tenon::conform {

struct Aim {
  std::string name;
  core::Attributes attributes;  ///< Given to the draw.
  std::function<bool(core::Evaluator& reference, const Case& drawn)> is_met;
};

/// The first two are odd sizes and no elements, which every type gets.
std::vector<Aim> aims_of(Op op);

/// Whether no operand or result is empty.
bool has_elements(const Case& drawn);

/// In the form that a plugin is likeliest to take: with elements, in two spatial axes, and with
/// constant weights.
bool is_plain(core::Evaluator& reference, const Case& drawn);

/// float32, where the operator takes it.
DType usual_dtype(Op op);

}  // namespace tenon::conform
