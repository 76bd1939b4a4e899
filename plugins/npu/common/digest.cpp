#include "digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tenon::npu {
namespace {

template <typename T>
void append(std::string& text, std::span<const T> elements) {
  text += std::to_string(elements.size()) + ':';
  if (!elements.empty()) {
    text.append(reinterpret_cast<const char*>(elements.data()), elements.size_bytes());
  }
}

void append(std::string& text, const sdk::Value& value, const tenon_quantization* quantization) {
  text += name_of(value.dtype());
  append(text, value.shape());
  if (value.is_constant()) {
    text += digest(std::string_view(value.data<char>(), value.bytes()));
  }
  if (quantization != nullptr) {
    text += 'q' + std::to_string(quantization->axis) + ',';
    append(text, std::span(quantization->scales, quantization->count));
    append(text, std::span(quantization->zero_points, quantization->count));
  }
}

}  // namespace

std::string digest(std::string_view bytes) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.data(), bytes.size()));
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : hash.digest) {
    text += kDigits[byte / 16];
    text += kDigits[byte % 16];
  }
  return text;
}

std::string digest(const sdk::Node& node) {
  std::string text(name_of(node.op()));
  for (const tenon_attribute& attribute : node.attributes()) {
    text += ' ';
    text += attribute.name;
    if (attribute.kind == TENON_ATTRIBUTE_INTS) {
      append(text, node.integers(attribute.name));
    } else if (attribute.kind == TENON_ATTRIBUTE_FLOATS) {
      append(text, node.reals(attribute.name));
    } else {
      text += node.text(attribute.name);
    }
  }
  for (size_t i = 0; i < node.input_count(); ++i) {
    text += '<';
    if (node.has_input(i)) {
      append(text, node.input(i), node.input_quantization(i));
    }
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    text += '>';
    append(text, node.output(i), node.output_quantization(i));
  }
  return digest(text);
}

}  // namespace tenon::npu
