#include "elements.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tenon::reference {
namespace {

template <typename T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// Rounds toward zero and sets the last bit if anything was lost. Rounding that float to a shorter
/// type gives what rounding `value` directly would.
template <typename From>
float round_to_odd(From value) {
  using Exact = std::conditional_t<std::is_integral_v<From>, long double, double>;
  const auto nearest = static_cast<float>(value);
  const auto exact = static_cast<Exact>(value);
  if (std::isnan(nearest) || nearest == exact) {
    return nearest;
  }
  const uint32_t overshoot = std::abs(nearest) > std::abs(exact) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - overshoot) | 1U);
}

template <typename To>
To saturate(double value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) {
    return 0;
  }
  if (value <= static_cast<double>(Limits::lowest())) {
    return Limits::lowest();
  }
  return value >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<To>(value);
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (kIsHalf<To>) {
    return To(round_to_odd(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// Elements go through memcpy because the same bytes may be seen as their type and as bits_of it.

template <typename T, typename W>
W get_element(const void* data, int64_t index) {
  std::conditional_t<std::is_same_v<T, bool>, uint8_t, T> stored;
  std::memcpy(&stored, static_cast<const T*>(data) + index, sizeof stored);
  return convert<W>(static_cast<T>(stored));
}

template <typename T, typename W>
void read_elements(const void* data, int64_t first, int64_t stride, int64_t count, W* to,
                   int64_t to_stride) {
  for (int64_t i = 0; i < count; ++i) {
    to[i * to_stride] = get_element<T, W>(data, first + i * stride);
  }
}

template <typename T, typename W>
void write_elements(void* data, int64_t first, int64_t stride, int64_t count, const W* from) {
  for (int64_t i = 0; i < count; ++i) {
    const T stored = convert<T>(from[i]);
    std::memcpy(static_cast<T*>(data) + (first + i * stride), &stored, sizeof stored);
  }
}

}  // namespace

DType bits_of(DType dtype) {
  switch (size_of(dtype)) {
    case 1:
      return DType::UInt8;
    case 2:
      return DType::UInt16;
    case 4:
      return DType::UInt32;
    default:
      return DType::UInt64;
  }
}

template <typename W>
W highest_value(DType dtype) {
  return visit_dtype(dtype, []<typename T>(std::type_identity<T>) {
    if constexpr (std::is_same_v<T, Float16>) {
      return convert<W>(65504.0);
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return convert<W>(0x1.FEp127);
    } else {
      return convert<W>(std::numeric_limits<T>::max());
    }
  });
}

template <typename W>
W lowest_value(DType dtype) {
  if (is_unsigned(dtype) || dtype == DType::Bool) {
    return 0;
  }
  return -highest_value<W>(dtype) - (is_float(dtype) ? 0 : 1);
}

template <typename W>
Reader<W>::Reader(const void* data, DType dtype) : data_(data) {
  visit_dtype(dtype, [this]<typename T>(std::type_identity<T>) {
    get_ = get_element<T, W>;
    read_ = read_elements<T, W>;
  });
}

template <typename W>
Writer<W>::Writer(void* data, DType dtype) : data_(data) {
  visit_dtype(dtype, [this]<typename T>(std::type_identity<T>) { write_ = write_elements<T, W>; });
}

template class Reader<double>;
template class Reader<int64_t>;
template class Reader<uint64_t>;
template class Writer<double>;
template class Writer<int64_t>;
template class Writer<uint64_t>;
template double lowest_value(DType);
template int64_t lowest_value(DType);
template uint64_t lowest_value(DType);
template double highest_value(DType);
template int64_t highest_value(DType);
template uint64_t highest_value(DType);

}  // namespace tenon::reference
