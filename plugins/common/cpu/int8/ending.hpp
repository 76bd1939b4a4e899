// The nodes that follow an 8-bit product in its step. The result is seen as a matrix whose columns
// are its last axis. A chain is one of:
//
//   sums:    an integer product
//   floats:  an integer product and a Cast, or a quantized one with a float result; then whatever
//            a float epilogue takes
//   levels:  a quantized product; or one with a float result, then perhaps a constant bias, perhaps
//            a Relu or Clip, and a Quantize. Then perhaps a residual Add, and any tables.
//
// Fusing changes no rounding to 8 bits: a product's result is rounded before the residual is added.
#pragma once

#include <optional>
#include <vector>

#include "elementwise.hpp"
#include "epilogue.hpp"
#include "zero_points.hpp"

namespace tenon::cpu::int8 {

bool extends_ending(Nodes chain, const sdk::Node& next);

/// Where a step's results go during one run.
struct Destination {
  Finish finish;  ///< For row 0 and column 0, without `column_sums`.
  Output<float> floats;
  const uint8_t* table = nullptr;
  vector::ElementwiseKernel look_up = nullptr;

  Finish finish_at(size_t row, size_t column, const int32_t* column_sums) const;

  bool has_later_work() const { return table != nullptr || floats.link_count != 0; }

  /// Does the rest to elements that a microkernel has finished, while they are in the cache.
  void complete(Range rows, Range columns) const;
};

class Ending {
 public:
  /// Names the step's result, and all that it reads but the two factors and the weights' zeros.
  Ending(sdk::StepBuilder& steps, const Target& target, Nodes chain);

  Destination bind(const sdk::Frame& frame) const;

 private:
  void set_scales(const sdk::Node& product, float unit, const float* extra_bias);
  void take_quantization(Nodes nodes);
  void take_levels(sdk::StepBuilder& steps, const Target& target, Nodes chain, size_t position);
  bool is_small(int64_t largest_sum) const;

  LevelZero x_zero_;
  Finish finish_;
  std::vector<float> scales_;
  std::vector<float> biases_;
  sdk::Slot result_;
  sdk::Slot residual_;
  std::optional<Epilogue<float>> epilogue_;
  std::optional<Table> table_;
  vector::ElementwiseKernel look_up_;
};

}  // namespace tenon::cpu::int8
