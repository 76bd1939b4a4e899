// The devices that OpenVINO has on this machine.
#pragma once

#include <string>
#include <vector>

#include <tenon/sdk/backend.hpp>

namespace tenon::npu::openvino {

struct Device {
  sdk::Device listed;
  std::string id;    ///< OpenVINO's name for it.
  std::string chip;  ///< What a program is compiled for.

  bool is_npu() const { return id != "CPU"; }
};

inline constexpr const char* kNoNpu =
    "OpenVINO finds no Intel NPU; if this machine has one, install Intel's NPU driver";

/// The NPUs, and then OpenVINO's CPU device. With neither, throws TENON_UNSUPPORTED.
const std::vector<Device>& find_devices();

}  // namespace tenon::npu::openvino
