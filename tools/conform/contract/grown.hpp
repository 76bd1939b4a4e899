// Structs that begin with their size, as a host of this or a newer version passes them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "fault.hpp"
#include "graph_copy.hpp"

namespace tenon::conform::contract {

inline constexpr size_t kMostGrowth = 64;

/// One that the plugin reads.
template <typename Struct>
struct Grown {
  explicit Grown(size_t growth) {
    known.size = static_cast<uint32_t>(sizeof known + growth);
    unknown.fill(kUnknownByte);
  }

  Struct known{};
  std::array<char, 2 * kMostGrowth> unknown;
};

/// One that the plugin fills in.
template <typename Struct>
class Blank {
 public:
  explicit Blank(size_t growth) : grown_(growth), growth_(growth) {
    std::fill_n(grown_.unknown.begin(), growth, 0);
  }

  Struct* get() { return &grown_.known; }

  /// A plugin of a newer version may write in the part that grew, but none past it.
  void verify(const char* name) const {
    if (!std::all_of(grown_.unknown.begin() + growth_, grown_.unknown.end(),
                     [](char byte) { return byte == kUnknownByte; })) {
      throw fault("overrun", "it wrote past the {} bytes that the size of its {} allows",
                  sizeof(Struct) + growth_, name);
    }
  }

 private:
  Grown<Struct> grown_;
  size_t growth_;
};

}  // namespace tenon::conform::contract
