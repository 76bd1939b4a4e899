#include "tools/files/text_encoding.hpp"

#include <array>
#include <bit>

namespace tenon::tools {
namespace {

constexpr uint32_t kInvalid = 0xFFFFFFFF;

/// The least character that takes 1, 2, 3 and 4 bytes in UTF-8.
constexpr std::array<uint32_t, 4> kLeastOfLength{0, 0x80, 0x800, 0x10000};

uint32_t take_unit(std::string_view& bytes, size_t width, bool is_big_endian = false) {
  if (bytes.size() < width) {
    return kInvalid;
  }
  uint32_t unit = 0;
  for (size_t i = 0; i < width; ++i) {
    unit = unit << 8 | static_cast<uint8_t>(bytes[is_big_endian ? i : width - 1 - i]);
  }
  bytes.remove_prefix(width);
  return unit;
}

uint32_t take_utf8(std::string_view& bytes) {
  const uint32_t first = take_unit(bytes, 1);
  const int length = std::countl_one(static_cast<uint8_t>(first));
  if (length < 2 || length > 4) {
    return length == 0 ? first : kInvalid;
  }
  uint32_t character = first & (0x7FU >> length);
  for (int i = 1; i < length; ++i) {
    const uint32_t next = take_unit(bytes, 1);
    if (next >> 6 != 2) {
      return kInvalid;
    }
    character = character << 6 | (next & 0x3F);
  }
  return character >= kLeastOfLength[length - 1] ? character : kInvalid;
}

uint32_t take_utf16(std::string_view& bytes, bool is_big_endian) {
  const uint32_t high = take_unit(bytes, 2, is_big_endian);
  if (high < 0xD800 || high >= 0xDC00) {
    return high;
  }
  const uint32_t low = take_unit(bytes, 2, is_big_endian);
  return low >= 0xDC00 && low < 0xE000 ? 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00)
                                       : kInvalid;
}

/// It is Latin-1 but for the bytes from 0x80 to 0x9F.
uint32_t take_windows_1252(std::string_view& bytes) {
  constexpr std::array<uint32_t, 32> kOwn{
      0x20AC,   kInvalid, 0x201A, 0x0192, 0x201E, 0x2026,   0x2020, 0x2021,
      0x02C6,   0x2030,   0x0160, 0x2039, 0x0152, kInvalid, 0x017D, kInvalid,
      kInvalid, 0x2018,   0x2019, 0x201C, 0x201D, 0x2022,   0x2013, 0x2014,
      0x02DC,   0x2122,   0x0161, 0x203A, 0x0153, kInvalid, 0x017E, 0x0178};
  const uint32_t byte = take_unit(bytes, 1);
  return byte >= 0x80 && byte < 0xA0 ? kOwn[byte - 0x80] : byte;
}

uint32_t take_character(std::string_view& bytes, Encoding encoding) {
  switch (encoding) {
    case Encoding::Utf8:
      return take_utf8(bytes);
    case Encoding::Utf16Le:
    case Encoding::Utf16Be:
      return take_utf16(bytes, encoding == Encoding::Utf16Be);
    case Encoding::Utf32Le:
    case Encoding::Utf32Be:
      return take_unit(bytes, 4, encoding == Encoding::Utf32Be);
    case Encoding::Windows1252:
      return take_windows_1252(bytes);
  }
  return kInvalid;
}

void append_utf8(std::string& text, uint32_t character) {
  constexpr std::array<uint32_t, 4> kFirstByteMarks{0, 0xC0, 0xE0, 0xF0};
  size_t more = 3;
  while (character < kLeastOfLength[more]) {
    --more;
  }
  text += static_cast<char>(kFirstByteMarks[more] | character >> (6 * more));
  while (more-- > 0) {
    text += static_cast<char>(0x80 | (character >> (6 * more) & 0x3F));
  }
}

}  // namespace

std::optional<std::string> to_utf8(std::string_view bytes, Encoding encoding) {
  std::string text;
  while (!bytes.empty()) {
    const uint32_t character = take_character(bytes, encoding);
    const bool is_surrogate = character >= 0xD800 && character < 0xE000;
    if (character > 0x10FFFF || is_surrogate) {
      return std::nullopt;
    }
    append_utf8(text, character);
  }
  return text;
}

}  // namespace tenon::tools
