#include "devices.hpp"

#include "core.hpp"

namespace tenon::npu::openvino {
namespace {

void add_npus(std::vector<Device>& devices) {
  const std::string all = Core("NPU").property("AVAILABLE_DEVICES").value_or("");
  for (std::string_view rest = all; !rest.empty();) {
    const std::string number(take_until(rest, ' '));
    const std::string id = number == all ? "NPU" : "NPU." + number;
    const Core core(id);
    const std::string chip = core.property("DEVICE_ARCHITECTURE").value_or(number);
    std::string name = core.property("FULL_DEVICE_NAME").value_or("Intel NPU");
    name.append(" (NPU ").append(chip).append(")");
    // The compiler is usually the driver's, so its version bears on what is cached.
    const std::string driver = core.property("NPU_DRIVER_VERSION").value_or("unknown");
    devices.push_back(
        {{name, TENON_LAYOUT_CHANNELS_FIRST, TENON_PRECISION_FP16 | TENON_PRECISION_INT8,
          api().version + ", NPU driver " + driver},
         id,
         chip});
  }
}

void add_cpu(std::vector<Device>& devices) {
  if (const std::optional<std::string> name = Core("CPU").property("FULL_DEVICE_NAME")) {
    const std::string model = name->substr(0, name->find_last_not_of(' ') + 1);
    devices.push_back(
        {{"OpenVINO's CPU device, not an NPU (only with -O openvino.device=cpu)",
          TENON_LAYOUT_CHANNELS_FIRST, TENON_PRECISION_FP32 | TENON_PRECISION_INT8, api().version},
         "CPU",
         "the CPU " + model});
  }
}

}  // namespace

const std::vector<Device>& find_devices() {
  static const std::vector<Device> kDevices = [] {
    std::vector<Device> devices;
    add_npus(devices);
    add_cpu(devices);
    if (devices.empty()) {
      throw Error(TENON_UNSUPPORTED, kNoNpu);
    }
    return devices;
  }();
  return kDevices;
}

}  // namespace tenon::npu::openvino
