// The epilogue of steps that read or write levels: the 8-bit integers of a quantized tensor. It
// computes in float32, and rounds wherever the graph does, so fusing changes no level.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "builder.hpp"
#include "operation.hpp"

namespace tenon::gpu {

class LevelEpilogue {
 public:
  /// As for Epilogue, of float32 nodes, quantized ones, and Quantize and Dequantize with one
  /// constant scale.
  static bool can_hold(const sdk::Value& running, std::span<const sdk::Node> nodes);

  /// Reads the nodes' other operands, and makes the slot of the last result, or of `running` if
  /// there is no node.
  LevelEpilogue(Builder& builder, const sdk::Value& running, std::span<const sdk::Node> nodes);

  Slot output() const { return output_; }

  /// Adds the kernel's LEVEL_PARAMETERS.
  void pass(Dispatch& dispatch) const;

 private:
  std::array<uint32_t, 2> codes_{};  ///< Three of ten bits in each.
  std::vector<std::vector<float>> stages_;
  Sides sides_;
  Slot output_;
};

/// Of int8 or uint8.
constexpr int32_t lowest_level(DType dtype) {
  return dtype == DType::Int8 ? -128 : 0;
}

/// An element of an int8 or uint8 constant.
inline int32_t level_at(const sdk::Value& constant, int64_t index) {
  return constant.dtype() == DType::Int8 ? int32_t{constant.data<int8_t>()[index]}
                                         : int32_t{constant.data<uint8_t>()[index]};
}

}  // namespace tenon::gpu
