#pragma once

#include <array>
#include <optional>
#include <vector>

#include "graph/graph.hpp"

namespace tenon::core {

/// A value as a polynomial in two others: the sum of coefficients[j][i] * x^i * gate^j. Exporters
/// order and group the same arithmetic in many ways, and all of them expand to the same form.
struct PolynomialForm {
  std::array<std::array<double, 4>, 2> coefficients{};

  /// Whether the coefficients agree as far as constants of `dtype` can.
  bool is_near(const PolynomialForm& other, DType dtype) const;
};

/// Expands the few Add, Sub, Mul, Div, Pow and Neg nodes that lead to `value`. Nothing if they
/// reach anything but x, `gate` (which may be kNoValue) and scalar constants, or a higher degree.
std::optional<PolynomialForm> expand(const Graph& graph, ValueId value, ValueId x, ValueId gate);

/// `value`, and the values that expand could reach from it, constants apart; nearest first.
std::vector<ValueId> arithmetic_sources(const Graph& graph, ValueId value);

}  // namespace tenon::core
