// Element types, and their C++ counterparts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include <tenon/plugin.h>
#include <tenon/sdk/error.hpp>
#include <tenon/sdk/half.hpp>

namespace tenon {

enum class DType : tenon_dtype {
  Float32 = TENON_FLOAT32,
  Float64 = TENON_FLOAT64,
  Float16 = TENON_FLOAT16,
  BFloat16 = TENON_BFLOAT16,
  Int8 = TENON_INT8,
  Int16 = TENON_INT16,
  Int32 = TENON_INT32,
  Int64 = TENON_INT64,
  UInt8 = TENON_UINT8,
  UInt16 = TENON_UINT16,
  UInt32 = TENON_UINT32,
  UInt64 = TENON_UINT64,
  Bool = TENON_BOOL,
};

struct DTypeInfo {
  DType dtype;
  std::string_view name;  ///< As NumPy spells it.
  size_t size;
};

inline constexpr std::array<DTypeInfo, 13> kDTypes{{
    {DType::Float32, "float32", 4},
    {DType::Float64, "float64", 8},
    {DType::Float16, "float16", 2},
    {DType::BFloat16, "bfloat16", 2},
    {DType::Int8, "int8", 1},
    {DType::Int16, "int16", 2},
    {DType::Int32, "int32", 4},
    {DType::Int64, "int64", 8},
    {DType::UInt8, "uint8", 1},
    {DType::UInt16, "uint16", 2},
    {DType::UInt32, "uint32", 4},
    {DType::UInt64, "uint64", 8},
    {DType::Bool, "bool", 1},
}};

constexpr bool is_known(DType dtype) {
  return dtype >= DType::Float32 && dtype <= DType::Bool;
}

constexpr bool is_float(DType dtype) {
  return dtype >= DType::Float32 && dtype <= DType::BFloat16;
}

constexpr bool is_integer(DType dtype) {
  return dtype >= DType::Int8 && dtype <= DType::UInt64;
}

constexpr bool is_unsigned(DType dtype) {
  return dtype >= DType::UInt8 && dtype <= DType::UInt64;
}

constexpr std::string_view name_of(DType dtype) {
  return is_known(dtype) ? kDTypes[static_cast<size_t>(dtype) - 1].name : "unknown";
}

/// Bytes per element; 0 for a type that is not known.
constexpr size_t size_of(DType dtype) {
  return is_known(dtype) ? kDTypes[static_cast<size_t>(dtype) - 1].size : 0;
}

constexpr std::optional<DType> dtype_named(std::string_view name) {
  for (const DTypeInfo& info : kDTypes) {
    if (info.name == name) {
      return info.dtype;
    }
  }
  return std::nullopt;
}

/// Calls `visitor` with a std::type_identity of the C++ type that stores `dtype`.
template <typename Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::Float32:
      return visitor(std::type_identity<float>{});
    case DType::Float64:
      return visitor(std::type_identity<double>{});
    case DType::Float16:
      return visitor(std::type_identity<Float16>{});
    case DType::BFloat16:
      return visitor(std::type_identity<BFloat16>{});
    case DType::Int8:
      return visitor(std::type_identity<int8_t>{});
    case DType::Int16:
      return visitor(std::type_identity<int16_t>{});
    case DType::Int32:
      return visitor(std::type_identity<int32_t>{});
    case DType::Int64:
      return visitor(std::type_identity<int64_t>{});
    case DType::UInt8:
      return visitor(std::type_identity<uint8_t>{});
    case DType::UInt16:
      return visitor(std::type_identity<uint16_t>{});
    case DType::UInt32:
      return visitor(std::type_identity<uint32_t>{});
    case DType::UInt64:
      return visitor(std::type_identity<uint64_t>{});
    case DType::Bool:
      return visitor(std::type_identity<bool>{});
  }
  throw Error(TENON_UNSUPPORTED, "unknown element type");
}

/// The element type that the C++ type T stores.
template <typename T>
consteval DType dtype_of() {
  for (const DTypeInfo& info : kDTypes) {
    if (visit_dtype(info.dtype,
                    []<typename U>(std::type_identity<U>) { return std::is_same_v<T, U>; })) {
      return info.dtype;
    }
  }
  throw Error(TENON_INVALID, "not an element type");
}

}  // namespace tenon
