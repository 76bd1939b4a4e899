// Tensors that the tools own, and their elements as numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <tenon/tenon.hpp>

namespace tenon::tools {

using Shape = std::vector<int64_t>;

/// Holds a value of any element type exactly, 64-bit integers included.
using Number = long double;

/// Fails if an extent is negative or the size overflows.
size_t byte_size(DType dtype, std::span<const int64_t> shape);

/// A dense, row-major tensor.
class Tensor {
 public:
  /// Filled with zeros. Fails if it is larger than this machine's memory.
  Tensor(DType dtype, Shape shape);
  explicit Tensor(const TensorView& view);

  /// Borrows this tensor and `name`.
  TensorView view(const char* name = nullptr) const {
    return {dtype_, shape_, bytes_.data(), name};
  }

  std::span<std::byte> bytes() { return bytes_; }
  size_t count() const { return bytes_.size() / size_of(dtype_); }

  /// Rounds to a float type. For any other type, `value` must be one that the type holds.
  void set(size_t index, Number value);

 private:
  DType dtype_;
  Shape shape_;
  std::vector<std::byte> bytes_;
};

Number element(const TensorView& tensor, size_t index);

/// Converts where nothing is lost but a float's last digits; otherwise fails, naming an element.
Tensor convert_safely(const TensorView& tensor, DType target);

/// "1x3x224x224", with "?" for an extent that is not fixed, or "scalar".
std::string shape_text(std::span<const int64_t> shape);

/// An integer in full, a bool as a word, and a float to six significant digits.
std::string element_text(Number value, DType dtype);

}  // namespace tenon::tools
