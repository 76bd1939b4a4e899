// Qualcomm's Hexagon NPU, whose tensor processor is the HTP.
#include <array>
#include <mutex>
#include <utility>

#include <tenon/sdk/cost.hpp>

#include "arithmetic.hpp"
#include "compiler.hpp"
#include "operand_order.hpp"
#include "operators.hpp"
#include "plugin_table.hpp"
#include "saturation.hpp"
#include "session.hpp"

namespace tenon::npu {
namespace qnn {
namespace {

constexpr std::string_view kEmulatedChip = "SM8650";
constexpr const char* kPerformanceModes =
    "default|burst|sustained_high_performance|high_performance|balanced|power_saver";

// A program names its chip itself, and so one saved with --target serves wherever that chip is.
constexpr std::array<tenon_option, 2> kOptions{{
    {"chip", "auto", "a name such as SM8550, or a soc_model number; auto emulates SM8650",
     TENON_OPTION_NOT_IN_KEYS},
    {"performance", "default",
     "the NPU's clocks: default, burst, sustained_high_performance, high_performance, balanced or "
     "power_saver",
     TENON_OPTION_NOT_IN_KEYS},
}};

/// A guess, which only has to get the NPU measured.
constexpr sdk::Speed kNpuSpeed{.gflops = 2000, .gigabytes_per_second = 30, .launch_us = 2};
/// So slow that `auto` neither chooses the emulator nor spends time measuring it.
constexpr sdk::Speed kEmulatorSpeed{
    .gflops = 0.05, .gigabytes_per_second = 0.01, .launch_us = 5000};

struct Settings {
  Chip chip;
  std::string performance;
  bool allows_half;
  bool is_emulated;
};

bool has_float32(const sdk::Node& node) {
  bool found = false;
  node.for_each_value([&](const sdk::Value& value) { found |= value.dtype() == DType::Float32; });
  return found;
}

class HtpDriver final : public Driver {
 public:
  HtpDriver(const Runtime& runtime, Settings settings)
      : runtime_(runtime),
        settings_(std::move(settings)),
        options_(runtime.session_options(settings_.chip, settings_.performance)) {}

  Platform platform() const override {
    return {settings_.chip.name, "QAIRT " + runtime_.qairt_version()};
  }

  sdk::Answer supports(const sdk::Node& node) const override {
    if (!settings_.allows_half && !node.is_quantized() && has_float32(node)) {
      return sdk::decline("the HTP has only fp16, and the precision is fp32");
    }
    sdk::Answer answer = check_node(node);
    answer.cost_us = (settings_.is_emulated ? kEmulatorSpeed : kNpuSpeed).cost_us(node);
    return answer;
  }

  sdk::Answer check_surroundings(sdk::Graph graph, const sdk::Node& node) const override {
    return check_saturation(graph, node);
  }

  std::string compile(sdk::Host /*host*/, const onnx::Model& model) const override {
    runtime_.load_backend();
    return compile_for_htp(runtime_, *options_, model.bytes);
  }

  std::unique_ptr<Executable> load(sdk::Host host, sdk::Graph graph, const onnx::Model& model,
                                   std::string_view program) const override {
    runtime_.load_backend();
    if (settings_.is_emulated) {
      std::call_once(warned_, [&] {
        host.log(TENON_LOG_WARNING, "there is no NPU here: Qualcomm's emulator of the " +
                                        settings_.chip.name +
                                        " runs on the CPU, and its times say nothing of an NPU's");
      });
    }
    return load_session(runtime_, *options_, graph, model, program);
  }

  Description describe(sdk::Graph graph) const override {
    return {(settings_.is_emulated ? "htp_emulator_" : "htp_") + settings_.chip.name,
            arithmetic_of(graph, DType::Float16, DType::Int8)};
  }

  onnx::Dialect dialect() const override {
    return {.loses_nans = {}, .misplaces_hard_sigmoid_clip = true, .amend = reorder_operands};
  }

 private:
  const Runtime& runtime_;
  Settings settings_;
  Owned<OrtSessionOptions> options_;
  mutable std::once_flag warned_;
};

std::vector<sdk::Device> devices(sdk::Host /*host*/) {
  const Runtime& runtime = Runtime::get();
  return {{.name = runtime.is_emulator() ? "Qualcomm's HTP emulator, on the CPU"
                                         : "Hexagon NPU of " + this_chip().name,
           .layout = TENON_LAYOUT_CHANNELS_FIRST,
           .precisions = TENON_PRECISION_FP16 | TENON_PRECISION_INT8,
           .driver = "QAIRT " + runtime.qairt_version() + ", ONNX Runtime " +
                     runtime.onnxruntime_version(),
           .traits = TENON_DEVICE_FINITE_ONLY}};
}

Chip choose_chip(const Runtime& runtime, std::string_view setting, std::string_view target) {
  if (!target.empty()) {
    return chip_named(target);
  }
  if (setting != "auto") {
    return chip_named(setting);
  }
  return runtime.is_emulator() ? chip_named(kEmulatedChip) : this_chip();
}

std::string choice(const sdk::Config& config, const std::string& key, const std::string& choices) {
  std::string value(config.setting(key));
  if (!has_choice(choices, value)) {
    throw Error(TENON_INVALID, key + " is \"" + value + "\", but must be one of " + choices);
  }
  return value;
}

std::unique_ptr<Driver> open(sdk::Host /*host*/, const sdk::Config& config,
                             std::string_view target) {
  const Runtime& runtime = Runtime::get();
  return std::make_unique<HtpDriver>(
      runtime, Settings{.chip = choose_chip(runtime, config.setting("chip"), target),
                        .performance = choice(config, "performance", kPerformanceModes),
                        .allows_half = (config.precisions() & TENON_PRECISION_FP16) != 0,
                        .is_emulated = runtime.is_emulator() && target.empty()});
}

}  // namespace
}  // namespace qnn

const Vendor& vendor() {
  static constexpr Vendor kVendor{"qnn", TENON_VERSION, qnn::kOptions,
                                  true,  qnn::devices,  qnn::open};
  return kVendor;
}

}  // namespace tenon::npu
