#pragma once

#include <algorithm>
#include <cstring>

namespace tenon {

/// Reads a struct that begins with its size, from a writer whose version may be older or newer.
template <typename Struct>
Struct read_versioned(const Struct* source) {
  Struct result{};
  std::memcpy(&result, source, std::min<size_t>(source->size, sizeof result));
  result.size = sizeof result;
  return result;
}

/// Fills in such a struct for a reader that has set `destination->size` to the room that it has.
template <typename Struct>
void write_versioned(Struct source, Struct* destination) {
  source.size = destination->size;
  std::memcpy(destination, &source, std::min<size_t>(source.size, sizeof source));
}

/// A zeroed struct with its size set.
template <typename Struct>
constexpr Struct make_versioned() {
  Struct result{};
  result.size = sizeof result;
  return result;
}

}  // namespace tenon
