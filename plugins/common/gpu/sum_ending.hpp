// What follows the exact int32 sums of an 8-bit product in its step. The product is a quantized
// Conv or MatMul, an IntegerConv or an IntegerMatMul, and a channel is a place along its last axis.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "level_epilogue.hpp"

namespace tenon::gpu {

class SumEnding {
 public:
  /// A Family::extends.
  static bool extends(std::span<const sdk::Node> chain, const sdk::Node& next,
                      const Traits& traits);

  SumEnding(Builder& builder, std::span<const sdk::Node> chain);

  /// Adds the kernel's ENDING_PARAMETERS.
  void pass(Dispatch& dispatch) const;

 private:
  LevelEpilogue epilogue_;
  Slot scaling_;
  std::vector<int64_t> rounding_{0, 0, 0, 0};
};

}  // namespace tenon::gpu
