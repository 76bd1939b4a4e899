#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tenon/sdk/dtype.hpp>

#include "graph/dim.hpp"

namespace tenon::core {

/// Numbers are Dims, so any of them may depend on sizes or data; floats are held by their bits.
struct Attribute {
  enum class Kind : uint32_t {
    Integers = TENON_ATTRIBUTE_INTS,
    Reals = TENON_ATTRIBUTE_FLOATS,
    Text = TENON_ATTRIBUTE_TEXT,
  };

  std::string name;
  Kind kind;
  Dims values;
  std::string text;

  bool operator==(const Attribute&) const = default;
};

using Attributes = std::vector<Attribute>;

/// One maker for each kind that operators.def has.
namespace attribute {

inline Attribute integers(std::string name, Dims values) {
  return {std::move(name), Attribute::Kind::Integers, std::move(values), {}};
}

inline Attribute integer(std::string name, const Dim& value) {
  return integers(std::move(name), {value});
}

inline Attribute flag(std::string name, bool value) {
  return integer(std::move(name), value ? 1 : 0);
}

inline Attribute dtype(std::string name, DType value) {
  return integer(std::move(name), static_cast<int64_t>(value));
}

/// `bits` come from float_to_bits or Builder::float_bits.
inline Attribute reals(std::string name, Dims bits) {
  return {std::move(name), Attribute::Kind::Reals, std::move(bits), {}};
}

inline Attribute real(std::string name, float value) {
  return reals(std::move(name), {float_to_bits(value)});
}

inline Attribute text(std::string name, std::string_view value) {
  return {std::move(name), Attribute::Kind::Text, {}, std::string(value)};
}

}  // namespace attribute
}  // namespace tenon::core
