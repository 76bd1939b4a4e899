// What a graph's outputs should be, and how far from that each element may lie.
//
// One tolerance for a whole output is either too tight where terms cancel or a function is steep,
// or too lax everywhere else. So the graph is run several more times with each node making the
// errors that accuracy.hpp permits, and an element may be kMargin times further off than it moved.
// Whatever only exact nodes lead to must be equal.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data.hpp"
#include "graph/evaluator.hpp"

namespace tenon::conform {

struct Expectation {
  Tensor tensor;
  /// One for each element. It is infinite where rounding decides whether the
  /// element is finite at all.
  mutable std::vector<double> bounds;
  /// The few trials behind `bounds` may by chance have barely moved some element. So at the first
  /// miss, each bound is raised to what they give on average, which this finds from many more.
  mutable std::function<std::vector<double>()> settle;

  /// Describes the first element that is out of bounds, or a wrong type or shape. NaN equals NaN,
  /// and the two zeros are equal. Not thread-safe.
  std::optional<std::string> mismatch(const Tensor& actual) const;
};

/// One for each output of the graph. `arithmetic` is what float32 values may be computed in.
/// `reference` must outlive them.
std::vector<Expectation> expect(core::Evaluator& reference, const Graph& graph,
                                std::span<const Tensor> inputs, DType arithmetic = DType::Float32);

}  // namespace tenon::conform
