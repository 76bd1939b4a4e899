#pragma once

#include "accuracy.hpp"

namespace tenon::conform {

/// Gives each node errors as large as its accuracy permits, in random directions. How much a
/// graph's outputs then move shows how well each of their elements is determined.
class Noise {
 public:
  /// Two with the same seed and opposite signs make opposite errors.
  Noise(uint64_t seed, double sign) : random_(seed), sign_(sign) {}

  void disturb_operand(Accuracy accuracy, Tensor& operand);
  void disturb_result(Accuracy accuracy, Tensor& result);

 private:
  double draw();

  Random random_;
  double sign_;
};

}  // namespace tenon::conform
