// The cases of `tenon conform`. A name and a seed decide all of a case, so adding cases changes
// no other.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::conform {

/// The groups in which coverage is reported.
inline constexpr std::array<std::string_view, 7> kFamilies{
    "convolution", "matmul", "pooling", "normalisation", "elementwise", "other", "graphs"};
inline constexpr std::array<std::string_view, 4> kTypeClasses{"float32", "other_floats", "integer",
                                                              "quantized"};

/// The check that most cases get, and on which coverage is measured.
inline constexpr std::string_view kResultsCheck = "results";

/// The check that needs an operator with indices, which are no constant.
inline constexpr std::string_view kIndicesCheck = "indices";

struct Entry {
  enum class Source : uint8_t { Node, QuantizedNode, Pattern, Graph };

  std::string name;  ///< Such as results/Conv/float32/17 or concurrent/graph/3.
  std::string_view check;
  Source source;
  std::string_view subject;  ///< An operator, a pattern or "graph".
  std::string_view dtype;    ///< Of a Node's first type variable.
  uint32_t index;
  std::string_view family;
  std::string_view type_class;
  bool is_quick;
};

std::vector<Entry> catalogue();

/// What a plugin that passes the check does.
std::string_view promise_of(std::string_view check);

}  // namespace tenon::conform
