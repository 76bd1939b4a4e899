#pragma once

#include <string>
#include <vector>

#include "formats/mapped_file.hpp"
#include "formats/onnx/proto.hpp"

namespace tenon::core::onnx {

/// External data is looked for in each of `folders` in turn. Weights refer to the bytes.
ModelProto read_model(SharedBytes bytes, std::vector<std::string> folders);

/// The result's name is valid only while `bytes` is.
TensorProto read_tensor_file(const SharedBytes& bytes, std::vector<std::string> folders);

}  // namespace tenon::core::onnx
