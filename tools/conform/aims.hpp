// Chance alone would leave a small tier blind to some faults. So an operator's first cases are
// each drawn again until they have one property: odd sizes, no elements, many, or an attribute
// or optional input without which the result would be another.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "catalogue.hpp"
#include "generator.hpp"

namespace tenon::conform {

struct Aim {
  std::string name;
  core::Attributes attributes;  ///< Given to the draw.
  std::function<bool(core::Evaluator& reference, const Case& drawn)> is_met;
};

/// The first two are odd sizes and no elements, which every type gets.
std::vector<Aim> aims_of(Op op);
inline size_t aim_count(Op op) {
  return aims_of(op).size();
}

/// float32, where the operator takes it.
DType usual_dtype(Op op);

Case draw_entry(core::Evaluator& reference, const Entry& entry, uint64_t seed,
                bool needs_several_sizes);

}  // namespace tenon::conform
