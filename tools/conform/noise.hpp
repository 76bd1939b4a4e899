#pragma once

#include <cmath>
#include <optional>

#include "accuracy.hpp"

namespace tenon::conform {

/// Gives each node errors as large as its accuracy permits, in random directions. How much a
/// graph's outputs then move shows how well each of their elements is determined.
class Noise {
 public:
  /// Two with the same seed and opposite signs make opposite errors.
  Noise(uint64_t seed, double sign, DType arithmetic)
      : random_(seed), sign_(sign), arithmetic_(arithmetic) {}

  void disturb_operand(Accuracy accuracy, Tensor& operand);
  void disturb_result(Accuracy accuracy, Tensor& result);

  /// Moves LayerNorm's result as an error in each row's mean would. No change of x has that effect,
  /// since the mean would follow it.
  void disturb_means(const Tensor& x, const std::optional<Tensor>& scale, double epsilon,
                     Tensor& result);

  /// What a quantized result is moved by before it is rounded, in levels.
  double level_error() { return std::copysign(kLevelSlack, draw()); }

 private:
  double draw();

  Random random_;
  double sign_;
  DType arithmetic_;
};

}  // namespace tenon::conform
