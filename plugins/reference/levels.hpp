// What sets a product of 8-bit factors apart: an integer product's zero points, which are inputs,
// and a quantized one's zero points and scales, which are its own.
#pragma once

#include <cstdint>
#include <vector>

#include "kernel.hpp"

namespace tenon::reference {

/// A Conv or MatMul of two quantized factors. Other quantized nodes are declined, and so come as
/// Dequantize, the float node and Quantize, which is their definition.
bool is_quantized_product(const Node& node);

/// Subtracts the zero points of one factor. It does nothing for other products.
class ZeroPoints {
 public:
  ZeroPoints(const Node& node, size_t factor);

  /// For `count` elements of one column or channel.
  template <typename W>
  void subtract(const Call& call, int64_t column, W* elements, int64_t count,
                int64_t stride = 1) const {
    if (!is_input_ && own_.empty()) {
      return;
    }
    const int64_t index = is_uniform_ ? 0 : column;
    const W zero = is_input_ ? call.input<W>(input_)[index] : static_cast<W>(own_[index]);
    for (int64_t i = 0; i < count; ++i) {
      elements[i * stride] -= zero;
    }
  }

 private:
  size_t input_;
  bool is_input_;
  bool is_uniform_ = true;
  std::vector<int32_t> own_;
};

/// Stores a quantized product's exact sums. It scales them in float32, as ONNX's QLinearConv does,
/// since the ties of a more exact scaling would break differently from other runtimes'.
class Rescaler {
 public:
  explicit Rescaler(const Node& node);

  void store(const Call& call, int64_t index, int64_t column, uint64_t sum) const;

 private:
  std::vector<float> factors_;
  float unit_ = 1;
  bool rounds_;
  int32_t zero_point_ = 0;
};

}  // namespace tenon::reference
