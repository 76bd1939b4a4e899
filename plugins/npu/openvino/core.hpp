// One of OpenVINO's devices, with the settings that a model has given it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api.hpp"

namespace tenon::npu::openvino {

class Core {
 public:
  /// `device` is OpenVINO's name for it, such as "NPU".
  explicit Core(std::string device);

  /// None if the device, or OpenVINO's library for it, is absent or has no such property.
  std::optional<std::string> property(const char* key) const;

  /// Holds for all that is compiled or imported afterwards. Throws TENON_UNSUPPORTED.
  void set(const char* key, const std::string& value);

  /// Compiles an ONNX model and returns the exported program. Throws TENON_UNSUPPORTED with
  /// OpenVINO's words if it refuses the model.
  std::string compile(std::string_view model) const;

  /// Throws TENON_STALE_BLOB if the device refuses the program.
  Owned<ov_compiled_model_t> import(std::string_view program) const;

 private:
  std::string device_;
  Owned<ov_core_t> core_;
};

}  // namespace tenon::npu::openvino
