#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/pictures/picture_input.hpp"
#include "tools/tensors/tensor.hpp"

namespace tenon::tools {

struct InputFile {
  Tensor tensor;
  std::vector<std::string> notes;  ///< What was converted or assumed.
};

/// Reads a .npy, an ONNX TensorProto, a PNG or a JPEG, whatever the file's name, as `dtype`. Only a
/// picture is fitted to `shape`, which has -1 for an open extent and is absent for an open rank.
InputFile read_input_file(const std::string& path, DType dtype, const std::optional<Shape>& shape,
                          const PictureOptions& options);

}  // namespace tenon::tools
