#pragma once

#include <string>
#include <string_view>

#include "tools/tensors/tensor.hpp"

namespace tenon::tools {

struct Generated {
  Tensor tensor;
  std::string values;  ///< What they are, in a few words.
};

/// Values for an input that has no file. They depend on the arguments alone, on every platform.
Generated generate_input(std::string_view name, DType dtype, Shape shape, uint32_t seed);

}  // namespace tenon::tools
