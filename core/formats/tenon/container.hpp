// The outside of a .tenon file: a header, and four parts that each begin at a multiple of 64 bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/errors.hpp"

namespace tenon::core::saved {

inline constexpr uint32_t kFormatVersion = 1;

/// Lays out pieces, which it borrows, each at a multiple of 64 bytes.
class Region {
 public:
  /// Returns the piece's offset.
  uint64_t add(std::string_view piece);

  const std::vector<std::string_view>& pieces() const { return pieces_; }
  uint64_t bytes() const { return bytes_; }

 private:
  std::vector<std::string_view> pieces_;
  uint64_t bytes_ = 0;
};

/// Returns the file's size.
uint64_t write_container(const std::string& path, std::string_view model, const Region& weights,
                         std::string_view index, const Region& cache);

struct Parts {
  std::string_view model;  ///< A FlatBuffer that matches its checksum.
  std::string_view weights;
  std::optional<std::string_view> index;  ///< Likewise; nothing if it does not match.
  std::string_view cache;
};

/// Whether it begins as a .tenon file does, as far as it goes.
bool has_signature(std::string_view file);

/// Throws for a file that is truncated, damaged or of a later version.
Parts split_container(std::string_view file);

/// An aligned piece of a part; nothing if it does not lie within it.
std::optional<std::string_view> piece_of(std::string_view part, uint64_t offset, uint64_t bytes);

inline Error damaged(std::string_view cause) {
  return invalid("it is damaged: {}; copy or compile it again", cause);
}

}  // namespace tenon::core::saved
