// How far a correct implementation of each operator may be from the exact result.
#pragma once

#include <vector>

#include "data.hpp"

namespace tenon::conform {

/// The error that one node may add to a float result y, in units of `tolerance`. Integer and bool
/// results are exact, unless they are levels of a quantized value.
enum class Accuracy : uint8_t {
  Exact,        ///< None.
  Relative,     ///< |y|
  Exponential,  ///< |y| (1 + |log |y||), since an error in the exponent is amplified.
  Absolute,     ///< |y| + 1/4, for functions that are computed as a difference from 1.
  Sum,          ///< |y|, after each operand has changed by its own magnitude.
  Mixing,       ///< As Sum, plus the root mean square of the result: many terms, in any order.
  Winograd,     ///< As Mixing, with 4 times the root mean square: for 3x3 convolutions of stride 1.
  Arbitrary,    ///< Only the type and the shape are defined.
};

Accuracy accuracy_of(const Graph& graph, const Node& node);

/// By value: whether some node on the way to it is not exact.
std::vector<bool> find_inexact_values(const Graph& graph);

/// Whether a rounding error in an input can change the result by a jump. Such a node is only ever
/// given operands that are exact, so its result can be held to be exact too, ties included.
bool is_discontinuous(const Graph& graph, const Node& node);

/// The unit of error: 2^-20 (8 units in the last place) for float32, 2^-46 for float64, and one
/// unit in the last place for the 16-bit floats. 0 for the other types.
double tolerance(DType dtype);

/// The type whose errors a value may have, where float32 may be computed in `arithmetic`.
inline DType computed_as(DType dtype, DType arithmetic) {
  return dtype == DType::Float32 ? arithmetic : dtype;
}

/// The same, where float32 may be computed in `arithmetic`. In float16 that is two units in the
/// last place, the usual error of some hundred terms that are each rounded as they are added.
inline double tolerance(DType dtype, DType arithmetic) {
  const DType computed = computed_as(dtype, arithmetic);
  return (computed == dtype ? 1 : 2) * tolerance(computed);
}

/// Results below this may be flushed to zero by a node that is not exact.
double least_normal(DType dtype);

/// A quantized result may be rounded as if it were this much of a level away. That admits
/// fixed-point scales and biases, with their double rounding, but not truncation.
inline constexpr double kLevelSlack = 0.25;

/// A result may be this many times further off than was seen with errors of `tolerance`.
inline constexpr double kMargin = 4;

}  // namespace tenon::conform
