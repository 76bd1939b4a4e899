// Qualcomm's Hexagon NPU, whose tensor processor is the HTP.
#include <array>
#include <mutex>
#include <utility>

#include <tenon/sdk/cost.hpp>

#include "compiler.hpp"
#include "operators.hpp"
#include "plugin_table.hpp"
#include "session.hpp"

namespace tenon::npu {
namespace qnn {
namespace {

constexpr std::string_view kEmulatedChip = "SM8650";
constexpr std::string_view kPerformanceModes =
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
constexpr sdk::Speed kEmulatorSpeed{.gflops = 0.05, .gigabytes_per_second = 0.01, .launch_us = 5000};

class HtpDriver final : public Driver {
 public:
  HtpDriver(const Runtime& runtime, Chip chip, const std::string& performance, bool allows_half,
            bool is_for_target)
      : runtime_(runtime),
        chip_(std::move(chip)),
        options_(runtime.session_options(chip_, performance)),
        allows_half_(allows_half),
        is_emulated_(runtime.is_emulator() && !is_for_target) {}

  Platform platform() const override { return {chip_.name, "QAIRT " + runtime_.qairt_version()}; }

  sdk::Answer supports(const sdk::Node& node) const override {
    if (!allows_half_ && !node.is_quantized() && has_float32(node)) {
      return sdk::decline("the HTP has only fp16, and the precision is fp32");
    }
    sdk::Answer answer = check_node(node);
    answer.cost_us = (is_emulated_ ? kEmulatorSpeed : kNpuSpeed).cost_us(node);
    return answer;
  }

  std::string compile(sdk::Host /*host*/, const onnx::Model& model) const override {
    runtime_.load_backend();
    return compile_for_htp(runtime_, *options_, model.bytes);
  }

  std::unique_ptr<Executable> load(sdk::Host host, sdk::Graph graph, const onnx::Model& model,
                                   std::string_view program) const override {
    runtime_.load_backend();
    if (is_emulated_) {
      std::call_once(warned_, [&] {
        host.log(TENON_LOG_WARNING, "there is no NPU here: Qualcomm's emulator of the " +
                                        chip_.name +
                                        " runs on the CPU, and its times say nothing of an NPU's");
      });
    }
    return load_session(runtime_, *options_, graph, model, program);
  }

  Description describe(sdk::Graph graph) const override {
    return {(is_emulated_ ? "htp_emulator_" : "htp_") + chip_.name, arithmetic_of(graph)};
  }

 private:
  static bool has_float32(const sdk::Node& node) {
    bool found = false;
    node.for_each_value([&](const sdk::Value& value) { found |= value.dtype() == DType::Float32; });
    return found;
  }

  /// That of the node with the most work.
  static DType arithmetic_of(sdk::Graph graph) {
    DType arithmetic = DType::Float16;
    float most = -1;
    for (uint32_t i = 0; i < graph.node_count(); ++i) {
      const sdk::Node node = graph.node(i);
      if (const auto work = static_cast<float>(sdk::count_flops(node) + static_cast<double>(node.output().count())); work > most) {
        most = work;
        const DType dtype = node.output().dtype();
        arithmetic = node.is_quantized() ? DType::Int8 : is_float(dtype) ? DType::Float16 : dtype;
      }
    }
    return arithmetic;
  }

  const Runtime& runtime_;
  Chip chip_;
  Owned<OrtSessionOptions> options_;
  bool allows_half_;
  bool is_emulated_;
  mutable std::once_flag warned_;
};

std::vector<sdk::Device> devices(sdk::Host /*host*/) {
  const Runtime& runtime = Runtime::get();
  return {{.name = runtime.is_emulator() ? "Qualcomm's HTP emulator, on the CPU"
                                         : "Hexagon NPU of " + this_chip().name,
           .layout = TENON_LAYOUT_CHANNELS_FIRST,
           .precisions = TENON_PRECISION_FP16 | TENON_PRECISION_INT8,
           .driver = "QAIRT " + runtime.qairt_version() + ", ONNX Runtime " +
                     runtime.onnxruntime_version()}};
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

std::unique_ptr<Driver> open(sdk::Host /*host*/, const sdk::Config& config,
                             std::string_view target) {
  const Runtime& runtime = Runtime::get();
  const std::string performance(config.setting("performance"));
  if (!has_choice(kPerformanceModes, performance)) {
    throw Error(TENON_INVALID, "performance is \"" + performance + "\", but must be one of " +
                                   std::string(kPerformanceModes));
  }
  return std::make_unique<HtpDriver>(runtime, choose_chip(runtime, config.setting("chip"), target),
                                     performance, (config.precisions() & TENON_PRECISION_FP16) != 0,
                                     !target.empty());
}

}  // namespace
}  // namespace qnn

const Vendor& vendor() {
  static constexpr Vendor kVendor{"qnn", TENON_VERSION, qnn::kOptions, true, qnn::devices, qnn::open};
  return kVendor;
}

}  // namespace tenon::npu
