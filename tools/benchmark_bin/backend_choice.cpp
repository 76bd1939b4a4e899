#include "tools/benchmark_bin/backend_choice.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "tools/command/backends.hpp"
#include "tools/command/console.hpp"
#include "tools/command/option_values.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools::benchmark {
namespace {

/// Paddle Lite's other targets. A script may name them, while any other word is a slip.
constexpr std::array kOtherTargets{"amlogic_npu",
                                   "android_nnapi",
                                   "apu",
                                   "arm_metal",
                                   "bm",
                                   "cambricon_mlu",
                                   "eeasytech_npu",
                                   "google_xnnpack",
                                   "huawei_ascend_npu",
                                   "huawei_kirin_npu",
                                   "imagination_nna",
                                   "intel_fpga",
                                   "intel_openvino",
                                   "kunlunxin_xtcl",
                                   "mediatek_apu",
                                   "metal",
                                   "mlu",
                                   "nvidia_tensorrt",
                                   "qualcomm_qnn",
                                   "rknpu",
                                   "rockchip_npu",
                                   "verisilicon_timvx",
                                   "x86_metal",
                                   "xpu"};

std::string plugin_name(const std::string& target) {
  if (target == "qualcomm_qnn") {
    return "qnn";
  }
  return target == "intel_openvino" ? "openvino" : target;
}

class Chooser {
 public:
  explicit Chooser(const Flags& flags) : flags_(flags) {}

  BackendChoice choose() && {
    // NNAdapter takes what it can, wherever it is in the list.
    std::vector<std::string> names = flags_.backends;
    std::ranges::stable_partition(names, [](std::string_view name) { return name == "nnadapter"; });
    for (const std::string& name : names) {
      add(name);
    }
    // The CPU is the fallback anyway, and would be warned of if it were listed and took nothing.
    if (order_.size() > 1 && order_.back() == "cpu") {
      order_.pop_back();
    }

    Placement& placement = choice_.placement;
    placement.backend = order_.empty() ? "cpu" : join(order_, ",");
    placement.threads = flags_.threads;
    placement.power = flags_.power;
    const bool has_opencl = std::ranges::count(order_, "opencl") > 0;
    const bool is_half = (has_opencl ? flags_.gpu_precision : flags_.cpu_precision) == "fp16";
    // Unlike `fp32`, `auto` admits an NPU that has only fp16, with a warning.
    placement.precision = is_half ? "fp16" : "auto";
    if (has_opencl) {
      placement.plugin_options.emplace_back("opencl.tune", flags_.opencl_tune_mode);
    }
    if (has_opencl && !flags_.opencl_cache_dir.empty()) {
      placement.cache_dir = flags_.opencl_cache_dir;
    }
    return std::move(choice_);
  }

 private:
  void add(const std::string& name) {
    if (name == "arm" || name == "x86" || name == "host") {
      add_cpu(name);
    } else if (name == "opencl" || name == "x86_opencl") {
      add_plugin("opencl");
    } else if (name == "npu" || (name == "nnadapter" && flags_.nnadapter_devices.empty())) {
      choice_.plugins.emplace_back("npu");
      append("npu");
    } else if (name == "nnadapter") {
      for (const std::string& device : flags_.nnadapter_devices) {
        add_plugin(device);
      }
    } else if (find(name) != found_.end() || std::ranges::count(kOtherTargets, name) > 0) {
      add_plugin(name);
    } else {
      OptionValue{"--backend", name}.refuse(
          "arm, x86, opencl, x86_opencl, nnadapter or a name that `tenon plugins` lists");
    }
  }

  void add_cpu(const std::string& name) {
    if (name != kThisCpu && name != "host") {
      choice_.is_as_asked = false;
      print_warning(fmt::format("--backend lists {}, but this processor is {}; using {} instead",
                                name, kThisCpu, kThisCpu));
    }
    append("cpu");
  }

  /// Tried now, because the precision to ask for depends on whether there is a GPU.
  void add_plugin(const std::string& target) {
    const std::string name = plugin_name(target);
    std::string problem = fmt::format("there is no plugin libtenon_{}.so", name);
    if (const auto found = find(name); found != found_.end()) {
      const Json plugin = probe_plugin(options_, *found, Settings().probe_timeout_s);
      if (plugin["usable"].is_true()) {
        choice_.plugins.push_back(name);
        append(name);
        return;
      }
      problem = plugin["reason"].text();
    }
    choice_.is_as_asked = false;
    print_warning(fmt::format("{} cannot be used ({}); the next backend, or else {}, runs instead",
                              target, problem, kThisCpu));
  }

  std::vector<Json>::const_iterator find(const std::string& name) const {
    return std::ranges::find(found_, name, [](const Json& found) { return found["name"].text(); });
  }

  void append(const std::string& backend) {
    if (std::ranges::count(order_, backend) == 0) {
      order_.push_back(backend);
    }
  }

  const Flags& flags_;
  const Options options_;
  const std::vector<Json> found_ = find_plugins(options_)["plugins"].items();
  std::vector<std::string> order_;
  BackendChoice choice_;
};

}  // namespace

BackendChoice choose_backends(const Flags& flags) {
  return Chooser(flags).choose();
}

}  // namespace tenon::tools::benchmark
