// What the readers and writers of the schema's tables share.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "formats/tenon/container.hpp"
#include "formats/tenon/schema_generated.h"

namespace tenon::core::saved {

using FlatBuilder = flatbuffers::FlatBufferBuilder;

template <typename Table>
using Offsets = std::vector<flatbuffers::Offset<Table>>;

/// Null unless `bytes` is a sound FlatBuffer of that type.
template <typename Root>
const Root* verified_root(std::string_view bytes) {
  // Each level of If or Loop is two tables, and importers stop far short of this.
  constexpr flatbuffers::uoffset_t kMaxDepth = 256;
  // The verifier aborts on a buffer that is too large.
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) {
    return nullptr;
  }
  // More tables than there is room for would mean shared ones, which can take exponential time.
  const auto max_tables = static_cast<flatbuffers::uoffset_t>(bytes.size() / 4);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
                                 kMaxDepth, max_tables);
  return verifier.VerifyBuffer<Root>(nullptr) ? flatbuffers::GetRoot<Root>(bytes.data()) : nullptr;
}

inline std::string_view finished_bytes(const FlatBuilder& flat) {
  return {reinterpret_cast<const char*>(flat.GetBufferPointer()), flat.GetSize()};
}

/// Empty for a field that is absent. It copies bytes, as the verifier lets 64-bit numbers be
/// aligned to 4.
template <typename T>
std::vector<T> to_vector(const flatbuffers::Vector<T>* numbers) {
  std::vector<T> result(numbers != nullptr ? numbers->size() : 0);
  if (!result.empty()) {
    std::memcpy(result.data(), numbers->Data(), result.size() * sizeof(T));
  }
  return result;
}

}  // namespace tenon::core::saved
