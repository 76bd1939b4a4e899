// Tensors as text: numbers between white space.
#pragma once

#include <string>
#include <vector>

#include "tools/tensors/tensor.hpp"

namespace tenon::tools::benchmark {

/// A text file's lines, in any Unicode encoding. A failure's message leaves naming the file to the
/// caller, as does the next function's.
std::vector<std::string> read_lines(const std::string& path);

/// Fails unless the file has exactly the shape's number of values, and the type holds each.
Tensor read_values(const std::string& path, DType dtype, const Shape& shape);

/// One value a line, with the fewest digits that read back as the same value.
std::string values_text(const TensorView& tensor);

/// As C++ streams print it: a float to six digits, and a bool as 0 or 1.
std::string short_text(const TensorView& tensor, size_t index);

}  // namespace tenon::tools::benchmark
