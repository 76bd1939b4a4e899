#pragma once

#include <string>

namespace tenon::npu::qnn {

/// The build id, such as "v2.51.0.260929181845", among the strings of a QNN backend's library.
/// ONNX Runtime reports it only in a compiled program, and it is needed before one is loaded.
std::string read_qairt_version(const std::string& library);

}  // namespace tenon::npu::qnn
