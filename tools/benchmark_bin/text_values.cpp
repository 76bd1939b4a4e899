#include "tools/benchmark_bin/text_values.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tools/command/text.hpp"
#include "tools/failure.hpp"
#include "tools/files/file_content.hpp"
#include "tools/files/npy.hpp"
#include "tools/files/text_lines.hpp"

namespace tenon::tools::benchmark {
namespace {

constexpr const char* kSpaces = " \t\v\f";

/// strtold expects a point, because this program never sets a locale.
Number parse_number(const std::string& word) {
  if (word.find_first_of(",;") != std::string::npos) {
    fail("has a comma or semicolon; put white space between values, and a point before decimals");
  }
  char* stop = nullptr;
  errno = 0;
  const Number value = std::strtold(word.c_str(), &stop);
  if (*stop != '\0' || word.find_first_of("xX") != std::string::npos) {
    fail("is not a number; the file must hold only numbers, with white space between them");
  }
  return errno == ERANGE && std::isinf(value) ? std::numeric_limits<Number>::max() : value;
}

bool holds(DType dtype, Number value) {
  return visit_dtype(dtype, [value]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      return value == std::trunc(value) && value >= std::numeric_limits<T>::min() &&
             value <= std::numeric_limits<T>::max();
    } else {
      using Arithmetic = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
      const auto stored = static_cast<Arithmetic>(T(static_cast<Arithmetic>(value)));
      return std::isfinite(stored) || !std::isfinite(value);
    }
  });
}

Number parse_value(const std::string& word, DType dtype, size_t line) {
  try {
    const Number value = parse_number(word);
    if (!holds(dtype, value)) {
      fail("does not fit the input's type, {}; check the order of the files", name_of(dtype));
    }
    return value;
  } catch (const std::runtime_error& error) {
    constexpr size_t kMostShown = 40;
    fail("on line {}, \"{}{}\" {}", line, word.substr(0, kMostShown),
         word.size() > kMostShown ? "..." : "", error.what());
  }
}

}  // namespace

std::vector<std::string> read_lines(const std::string& path) {
  const std::string content = read_file(path);
  if (is_npy(content)) {
    fail("it is a NumPy array, not text; write it with numpy.savetxt(FILE, array.ravel())");
  }
  std::optional<TextLines> text = decode_lines(content);
  if (!text) {
    fail("it is binary, not text; save it as text");
  }
  return std::move(text->lines);
}

Tensor read_values(const std::string& path, DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  size_t count = 0;
  size_t line_number = 0;
  for (const std::string& line : read_lines(path)) {
    ++line_number;
    if (line.starts_with('#')) {
      continue;  // numpy.savetxt's header.
    }
    size_t start = line.find_first_not_of(kSpaces);
    while (start != std::string::npos) {
      const size_t end = std::min(line.find_first_of(kSpaces, start), line.size());
      const Number value = parse_value(line.substr(start, end - start), dtype, line_number);
      if (count < tensor.count()) {
        tensor.set(count, value);
      }
      ++count;
      start = line.find_first_not_of(kSpaces, end);
    }
  }
  if (count != tensor.count()) {
    fail("it has {}, but the shape {} takes {}; check the file and --input_shape",
         counted(count, "value"), shape_text(shape), tensor.count());
  }
  return tensor;
}

std::string values_text(const TensorView& tensor) {
  std::string text;
  for (size_t i = 0, count = tensor.count(); i < count; ++i) {
    if (tensor.type() == DType::Float64) {
      text += fmt::format("{}\n", static_cast<double>(element(tensor, i)));
    } else if (is_float(tensor.type())) {
      text += fmt::format("{}\n", static_cast<float>(element(tensor, i)));
    } else {
      text += short_text(tensor, i) + "\n";
    }
  }
  return text;
}

std::string short_text(const TensorView& tensor, size_t index) {
  const DType dtype = tensor.type() == DType::Bool ? DType::UInt8 : tensor.type();
  return element_text(element(tensor, index), dtype);
}

}  // namespace tenon::tools::benchmark
