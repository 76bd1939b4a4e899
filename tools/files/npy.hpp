// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "tools/tensors/tensor.hpp"

namespace tenon::tools {

bool is_npy(std::string_view content);

/// Reads numbers or bools of either byte order, in C or Fortran order.
Tensor parse_npy(std::string_view content);

/// What precedes a tensor's bytes in a .npy file. The format has no bfloat16.
std::string npy_header(const TensorView& tensor);

}  // namespace tenon::tools
