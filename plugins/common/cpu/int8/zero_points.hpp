// The zero points of a product's factors. A quantized Conv or MatMul has them as its own; an
// IntegerConv or IntegerMatMul takes them as inputs, which the graph may compute.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <tenon/sdk/step_builder.hpp>

namespace tenon::cpu::int8 {

inline bool is_integer_product(const sdk::Node& node) {
  return node.op() == Op::IntegerMatMul || node.op() == Op::IntegerConv;
}

inline bool is_product(const sdk::Node& node) {
  return is_integer_product(node) ||
         (node.is_quantized() && (node.op() == Op::MatMul || node.op() == Op::Conv));
}

/// Reads int8 or uint8 weights as int8: the latter count 128 less, as do their zero points.
class SignedBytes {
 public:
  SignedBytes(const void* data, DType dtype)
      : data_(static_cast<const uint8_t*>(data)), flip_(dtype == DType::UInt8 ? 0x80 : 0) {}

  int32_t operator[](size_t index) const { return static_cast<int8_t>(data_[index] ^ flip_); }

 private:
  const uint8_t* data_;
  uint8_t flip_;
};

/// One for each column, as SignedBytes sees them. None if they are not constants.
std::optional<std::vector<int32_t>> known_weight_zeros(const sdk::Node& product);

/// For the format of a packing that depends on them.
std::string spell_zeros(std::span<const int32_t> zeros);

/// That of the activations, as a uint8 level.
class LevelZero {
 public:
  LevelZero(sdk::StepBuilder& steps, const sdk::Node& product);

  int32_t get(const sdk::Frame& frame) const;

 private:
  int32_t constant_ = 0;
  sdk::Slot slot_;
  DType dtype_ = DType::UInt8;
};

/// Those of the weights, for Finish::weight_zeros.
class WeightZeros {
 public:
  WeightZeros(sdk::StepBuilder& steps, const sdk::Node& product);

  bool are_all_zero() const { return known_.empty() && scratch_.index == 0; }

  /// Null if they are all zero. Call it once in a run, before the step's tasks.
  const int32_t* get(const sdk::Frame& frame) const;

 private:
  size_t columns_;
  std::vector<int32_t> known_;
  sdk::Slot source_;
  size_t stride_ = 0;
  DType dtype_;
  sdk::Slot scratch_;
};

}  // namespace tenon::cpu::int8
