// Paddle's protobuf files: .pdmodel and __model__.
#pragma once

#include <string_view>

#include "formats/paddle/program.hpp"

namespace tenon::core::paddle {

/// Without its weights.
Program read_program_desc(std::string_view bytes);

struct TensorDesc {
  int64_t type_code = -1;
  Extents extents;
};

/// Anything malformed throws a protozero::exception.
TensorDesc read_tensor_desc(std::string_view bytes);

}  // namespace tenon::core::paddle
