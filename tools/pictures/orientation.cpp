#include <algorithm>
#include <utility>

#include "tools/pictures/picture.hpp"

namespace tenon::tools {
namespace {

/// An unsigned integer in the byte order that the EXIF block declares; 0 beyond the block's end.
size_t integer_at(std::string_view exif, size_t offset, size_t bytes) {
  if (offset > exif.size() || exif.size() - offset < bytes) {
    return 0;
  }
  const bool big_endian = exif.starts_with("MM");
  size_t value = 0;
  for (size_t i = 0; i < bytes; ++i) {
    const char byte = exif[offset + (big_endian ? i : bytes - 1 - i)];
    value = value << 8 | static_cast<unsigned char>(byte);
  }
  return value;
}

}  // namespace

// EXIF is laid out as TIFF: a header points to a counted list of entries, each of which has a tag,
// a type, a count and a value.
int exif_orientation(std::string_view exif) {
  constexpr size_t kEntryBytes = 12;
  constexpr size_t kOrientationTag = 0x0112;
  constexpr size_t kLongType = 4;

  const size_t directory = integer_at(exif, 4, 4);
  const size_t entries = integer_at(exif, directory, 2);
  for (size_t i = 0; i < entries; ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (integer_at(exif, entry, 2) == kOrientationTag) {
      const bool is_long = integer_at(exif, entry + 2, 2) == kLongType;
      const size_t value = integer_at(exif, entry + 8, is_long ? 4 : 2);
      return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
    }
  }
  return 1;
}

Picture upright(Picture picture) {
  const int code = std::exchange(picture.orientation, 1);
  if (code == 1) {
    return picture;
  }
  const bool swaps_axes = code >= 5;
  const bool reverses_columns = code == 2 || code == 3 || code == 7 || code == 8;
  const bool reverses_rows = code == 3 || code == 4 || code == 6 || code == 7;

  const Size stored = picture.size;
  Picture result{.white = picture.white, .had_alpha = picture.had_alpha};
  result.allocate(swaps_axes ? Size{stored.height, stored.width} : stored, picture.channels);
  for (size_t row = 0; row < stored.height; ++row) {
    for (size_t column = 0; column < stored.width; ++column) {
      const size_t y = reverses_rows ? stored.height - 1 - row : row;
      const size_t x = reverses_columns ? stored.width - 1 - column : column;
      std::copy_n(&picture.samples[picture.offset(row, column)], picture.channels,
                  &result.samples[swaps_axes ? result.offset(x, y) : result.offset(y, x)]);
    }
  }
  return result;
}

}  // namespace tenon::tools
