#include "tools/tensors/tensor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include <unistd.h>

#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

size_t physical_memory_bytes() {
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

bool is_in_range(Number value, DType dtype) {
  return visit_dtype(dtype, [value]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      return value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max();
    } else {
      return true;
    }
  });
}

[[noreturn]] void refuse(const TensorView& tensor, size_t index, DType target, const char* cause) {
  const Number value = element(tensor, index);
  // In full, since six digits may hide the fraction that is the cause.
  const std::string text = is_float(tensor.type()) ? fmt::format("{}", static_cast<double>(value))
                                                   : element_text(value, tensor.type());
  fail("it holds {0} but the input takes {1}, and element {2} ({3}) {4} {1}; save it as {1}",
       name_of(tensor.type()), name_of(target), index, text, cause);
}

}  // namespace

size_t byte_size(DType dtype, std::span<const int64_t> shape) {
  auto bytes = static_cast<int64_t>(size_of(dtype));
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) {
      fail("no tensor can have the shape {}", shape_text(shape));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : static_cast<size_t>(bytes);
}

Tensor::Tensor(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  const size_t bytes = byte_size(dtype_, shape_);
  if (bytes > physical_memory_bytes()) {
    fail("a {} tensor of {} takes {:.1f} GB, which is more than this machine's memory",
         name_of(dtype_), shape_text(shape_), static_cast<double>(bytes) / 1e9);
  }
  bytes_.resize(bytes);
}

Tensor::Tensor(const TensorView& view)
    : Tensor(view.type(), Shape(view.extents().begin(), view.extents().end())) {
  std::copy_n(static_cast<const std::byte*>(view.data), bytes_.size(), bytes_.begin());
}

void Tensor::set(size_t index, Number value) {
  visit_dtype(dtype_, [&]<typename T>(std::type_identity<T>) {
    using Arithmetic = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
    reinterpret_cast<T*>(bytes_.data())[index] = T(static_cast<Arithmetic>(value));
  });
}

Number element(const TensorView& tensor, size_t index) {
  return visit_dtype(tensor.type(), [&]<typename T>(std::type_identity<T>) -> Number {
    using Arithmetic = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
    return static_cast<Arithmetic>(static_cast<const T*>(tensor.data)[index]);
  });
}

Tensor convert_safely(const TensorView& tensor, DType target) {
  Tensor result(target, Shape(tensor.extents().begin(), tensor.extents().end()));
  const TensorView converted = result.view();
  for (size_t i = 0; i < result.count(); ++i) {
    const Number value = element(tensor, i);
    if (!is_float(target) && value != std::trunc(value)) {
      refuse(tensor, i, target, "is not a whole number, so it cannot be");
    }
    if (!is_in_range(value, target)) {
      refuse(tensor, i, target, "is outside the range of");
    }
    result.set(i, value);
    const Number stored = element(converted, i);
    if (std::isfinite(value) && !std::isfinite(stored)) {
      refuse(tensor, i, target, "is outside the range of");
    }
    if (!is_float(tensor.type()) && stored != value) {
      refuse(tensor, i, target, "would be rounded in");
    }
  }
  return result;
}

std::string shape_text(std::span<const int64_t> shape) {
  std::string text;
  for (const int64_t extent : shape) {
    text += text.empty() ? "" : "x";
    text += extent < 0 ? "?" : std::to_string(extent);
  }
  return shape.empty() ? "scalar" : text;
}

std::string element_text(Number value, DType dtype) {
  if (dtype == DType::Bool) {
    return value != 0 ? "true" : "false";
  }
  if (is_unsigned(dtype)) {
    return std::to_string(static_cast<uint64_t>(value));
  }
  if (is_integer(dtype)) {
    return std::to_string(static_cast<int64_t>(value));
  }
  return std::isnan(value) ? "nan" : fmt::format("{:.6g}", static_cast<double>(value));
}

}  // namespace tenon::tools
