// Intel's NPUs, through OpenVINO.
#include <algorithm>
#include <array>
#include <utility>

#include <strings.h>

#include "arithmetic.hpp"
#include "core.hpp"
#include "devices.hpp"
#include "executable.hpp"
#include "operators.hpp"
#include "plugin_table.hpp"

namespace tenon::npu::openvino {
namespace {

constexpr std::array kOptions{
    tenon_option{"device", "npu",
                 "npu, or cpu to check a model on OpenVINO's CPU device, which is no NPU.", 0},
    tenon_option{"cpu_mode", "exact",
                 "On the CPU device: exact keeps NaNs and computes quantized nodes in float32; "
                 "native compiles just what an NPU would get, with OpenVINO's int8 kernels, whose "
                 "sums saturate on CPUs without VNNI.",
                 0},
};

// Estimates, not measurements: a fraction of the slowest NPU's rating, and of a laptop core's.
constexpr sdk::Speed kNpuSpeed{.gflops = 1500, .gigabytes_per_second = 30, .launch_us = 1};
constexpr sdk::Speed kCpuSpeed{.gflops = 50, .gigabytes_per_second = 10, .launch_us = 1};

class OpenVinoDriver final : public Driver {
 public:
  OpenVinoDriver(Device device, Core core, bool is_exact)
      : device_(std::move(device)), core_(std::move(core)), is_exact_(is_exact) {}

  Platform platform() const override { return {device_.chip, api().version}; }

  sdk::Answer supports(const sdk::Node& node) const override {
    sdk::Answer answer = check_operator(node);
    answer.cost_us = (device_.is_npu() ? kNpuSpeed : kCpuSpeed).cost_us(node);
    return answer;
  }

  // On an NPU, guards against NaN would part every convolution from its activation.
  onnx::Dialect dialect() const override { return is_exact_ ? kExactDialect : onnx::Dialect{}; }

  std::string compile(sdk::Host /*host*/, const onnx::Model& model) const override {
    return core_.compile(model.bytes);
  }

  std::unique_ptr<Executable> load(sdk::Host /*host*/, sdk::Graph graph, const onnx::Model& model,
                                   std::string_view program) const override {
    return make_executable(core_.import(program), graph, model);
  }

  Description describe(sdk::Graph graph) const override {
    if (device_.is_npu()) {
      return {"openvino_npu_" + device_.chip, arithmetic_of(graph, DType::Float16, DType::Int8)};
    }
    return {"openvino_cpu",
            arithmetic_of(graph, DType::Float32, is_exact_ ? DType::Float32 : DType::Int8)};
  }

 private:
  Device device_;
  Core core_;
  bool is_exact_;
};

/// Whether the option, which has two choices, is set to `other`.
bool is_chosen(const sdk::Config& config, const tenon_option& option, const char* other) {
  const std::string value(config.setting(option.key));
  const bool is_other = strcasecmp(value.c_str(), other) == 0;
  if (!is_other && strcasecmp(value.c_str(), option.default_value) != 0) {
    throw Error(TENON_INVALID, std::string("openvino.") + option.key + " is \"" + value +
                                   "\", but must be " + option.default_value + " or " + other);
  }
  return is_other;
}

std::unique_ptr<Driver> open_cpu(sdk::Host host, const Device& device, bool is_exact) {
  host.log(TENON_LOG_WARNING,
           "this is OpenVINO's CPU device, so its times say nothing of an NPU's");
  Core core(device.id);
  // By default it would use bfloat16 where it can, and quantize float activations on the fly.
  core.set("INFERENCE_PRECISION_HINT", "f32");
  core.set("DYNAMIC_QUANTIZATION_GROUP_SIZE", "0");
  core.set("INFERENCE_NUM_THREADS", std::to_string(host.threads()));
  core.set("ENABLE_CPU_PINNING", "NO");
  if (is_exact) {
    core.set("LP_TRANSFORMS_MODE", "NO");
  }
  return std::make_unique<OpenVinoDriver>(device, std::move(core), is_exact);
}

/// A target is the number that Intel gives a generation of NPUs, such as 4000.
std::unique_ptr<Driver> open_target(const sdk::Config& config, std::string_view target) {
  const std::string chip(target.substr(target.starts_with("NPU") ? 3 : 0));
  if (chip.size() != 4 || chip.find_first_not_of("0123456789") != std::string::npos) {
    throw Error(TENON_UNSUPPORTED,
                "the target " + std::string(target) +
                    " is no Intel NPU; those have numbers, such as 3720 or 4000");
  }
  Core core("NPU");
  core.set("NPU_COMPILER_TYPE", "PLUGIN");
  if (!core.property("NPU_COMPILER_VERSION")) {
    throw Error(TENON_UNSUPPORTED,
                api().version +
                    " here has no NPU compiler of its own, which --target needs; name a "
                    "build that has one in TENON_OPENVINO_DDK, or compile on the NPU's "
                    "machine without --target");
  }
  // The host takes the precision from the device that is here, and saves it with the program.
  if ((config.precisions() & TENON_PRECISION_FP16) == 0) {
    throw Error(TENON_UNSUPPORTED, "the target has only fp16; add --precision fp16");
  }
  core.set("NPU_PLATFORM", chip);
  return std::make_unique<OpenVinoDriver>(Device{{}, "NPU", chip}, std::move(core), false);
}

std::unique_ptr<Driver> open(sdk::Host host, const sdk::Config& config, std::string_view target) {
  const bool wants_cpu = is_chosen(config, kOptions[0], "cpu");
  const bool is_native = is_chosen(config, kOptions[1], "native");
  if (!target.empty()) {
    if (wants_cpu) {
      throw Error(TENON_INVALID, "--target names an NPU, so leave out openvino.device=cpu");
    }
    return open_target(config, target);
  }
  const std::vector<Device>& devices = find_devices();
  const Device& device = devices.at(config.device());
  // Reports name the device by its index, so the option may permit one but not pick another.
  if (wants_cpu && device.is_npu()) {
    throw Error(TENON_INVALID, devices.back().is_npu()
                                   ? "this build of OpenVINO has no CPU device"
                                   : "openvino.device=cpu needs --device " +
                                         std::to_string(devices.size() - 1) + " on this machine");
  }
  if (device.is_npu()) {
    return std::make_unique<OpenVinoDriver>(device, Core(device.id), false);
  }
  if (!wants_cpu) {
    throw Error(TENON_UNSUPPORTED,
                std::string(devices.front().is_npu() ? "that device is no NPU" : kNoNpu) +
                    "; to check a model on OpenVINO's CPU device, add -O openvino.device=cpu");
  }
  return open_cpu(host, device, !is_native);
}

std::vector<sdk::Device> list_devices(sdk::Host /*host*/) {
  std::vector<sdk::Device> listed;
  for (const Device& device : find_devices()) {
    listed.push_back(device.listed);
  }
  return listed;
}

}  // namespace
}  // namespace tenon::npu::openvino

const tenon::npu::Vendor& tenon::npu::vendor() {
  static constexpr Vendor kVendor{.name = "openvino",
                                  .version = TENON_VERSION,
                                  .options = openvino::kOptions,
                                  .can_cross_compile = true,
                                  .devices = openvino::list_devices,
                                  .open = openvino::open};
  return kVendor;
}
