#include "tools/files/npy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "tools/failure.hpp"

namespace tenon::tools {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";

struct Header {
  DType dtype{};
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

/// Such as "f4": NumPy's kind and size.
std::string type_code(DType dtype) {
  char kind = 'b';
  if (is_float(dtype)) {
    kind = 'f';
  } else if (is_integer(dtype)) {
    kind = is_unsigned(dtype) ? 'u' : 'i';
  }
  return fmt::format("{}{}", kind, size_of(dtype));
}

DType dtype_from_code(std::string_view code) {
  for (const DTypeInfo& info : kDTypes) {
    if (info.dtype != DType::BFloat16 && type_code(info.dtype) == code) {
      return info.dtype;
    }
  }
  std::string what = fmt::format("elements of NumPy's type \"{}\"", code);
  if (code.starts_with('O')) {
    what = "pickled Python objects (a dict, or lists of unequal length)";
  } else if (code.starts_with('U') || code.starts_with('S')) {
    what = "strings";
  } else if (code.starts_with('c')) {
    what = "complex numbers";
  }
  fail("it holds {}; save one array of floats, integers or bools", what);
}

/// Reads the header's text, which is a Python dict such as
/// {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    bool has_shape = false;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        read_type(header);
      } else if (key == "fortran_order") {
        header.fortran_order = boolean();
      } else {
        require(key == "shape");
        header.shape = tuple();
        has_shape = true;
      }
      take(",");
    }
    require(has_shape && is_known(header.dtype));
    return header;
  }

 private:
  static void require(bool condition) {
    if (!condition) {
      fail("its .npy header is damaged; save the array again");
    }
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) { require(take(token)); }

  std::string_view quoted() {
    const bool is_single = take("'");
    require(is_single || take("\""));
    const size_t end = rest_.find(is_single ? '\'' : '"');
    require(end != std::string_view::npos);
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    const bool value = take("True");
    require(value || take("False"));
    return value;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!take(")")) {
      int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      require(error == std::errc{} && extent >= 0);
      shape.push_back(extent);
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      take("L");  // Python 2's long integers.
      take(",");
    }
    return shape;
  }

  void read_type(Header& header) {
    if (take("[")) {
      fail("it holds a structured array; save each field as an array of its own");
    }
    std::string_view code = quoted();
    header.big_endian = code.starts_with('>');
    code.remove_prefix(code.find_first_of("<>|=") == 0 ? 1 : 0);
    header.dtype = dtype_from_code(code);
  }

  std::string_view rest_;
};

/// Removes `count` bytes from the front of `content`.
std::string_view take_bytes(std::string_view& content, size_t count, std::string_view what) {
  if (content.size() < count) {
    fail("the file is truncated: it has {} of the {} bytes of {}; copy or save it again",
         content.size(), count, what);
  }
  const std::string_view taken = content.substr(0, count);
  content.remove_prefix(count);
  return taken;
}

Header take_header(std::string_view& content) {
  const std::string_view start = take_bytes(content, kMagic.size() + 2, "its signature");
  const int version = static_cast<unsigned char>(start[kMagic.size()]);
  if (version < 1 || version > 3) {
    fail("it is in version {} of the .npy format, and only 1 to 3 are known", version);
  }
  const std::string_view field = take_bytes(content, version == 1 ? 2 : 4, "its header's length");
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  return HeaderParser(take_bytes(content, length, "its header")).parse();
}

/// The row-major index of the element that is at `index` in column-major order.
size_t row_major_index(size_t index, const Shape& shape) {
  size_t result = 0;
  for (const int64_t extent : shape) {
    result = result * static_cast<size_t>(extent) + index % static_cast<size_t>(extent);
    index /= static_cast<size_t>(extent);
  }
  return result;
}

}  // namespace

bool is_npy(std::string_view content) {
  return content.starts_with(kMagic);
}

Tensor parse_npy(std::string_view content) {
  const Header header = take_header(content);
  const std::string_view data =
      take_bytes(content, byte_size(header.dtype, header.shape),
                 fmt::format("its {} {} array", shape_text(header.shape), name_of(header.dtype)));

  Tensor tensor(header.dtype, header.shape);
  const size_t size = size_of(header.dtype);
  for (size_t i = 0; i < tensor.count(); ++i) {
    const size_t position = header.fortran_order ? row_major_index(i, header.shape) : i;
    std::byte* target = &tensor.bytes()[position * size];
    std::memcpy(target, &data[i * size], size);
    if (header.big_endian) {
      std::reverse(target, target + size);
    }
    if (header.dtype == DType::Bool && *target != std::byte{0}) {
      *target = std::byte{1};
    }
  }
  return tensor;
}

std::string npy_header(const TensorView& tensor) {
  std::string extents;
  for (const int64_t extent : tensor.extents()) {
    extents += fmt::format("{}, ", extent);
  }
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                  size_of(tensor.type()) == 1 ? '|' : '<', type_code(tensor.type()), extents);

  // The format asks that the data begin at a multiple of 64 bytes, after a newline.
  constexpr size_t kPrefixBytes = kMagic.size() + 4;
  text.append(63 - (kPrefixBytes + text.size()) % 64, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return std::string(kMagic) + version_and_length + text;
}

}  // namespace tenon::tools
