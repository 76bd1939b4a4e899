// A plugin that runs Neg and Abs, gets one of them wrong on request, and chatters on standard
// output as some drivers do.
#include <array>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include <tenon/sdk/backend.hpp>

namespace {

using namespace tenon;
using namespace tenon::sdk;

constexpr std::array<tenon_option, 2> kOptions{{
    {"wrong", "Abs", "The operator whose first element is wrong."},
    {"error", "1", "What is added to that element."},
}};

class SloppyBackend {
 public:
  static constexpr PluginInfo kInfo{
      .name = "sloppy", .version = "1.0", .device_class = TENON_CLASS_NPU, .options = kOptions};

  static std::vector<Device> devices(Host /*host*/) {
    std::puts("sloppy driver starting");
    std::fflush(stdout);
    return {{"Sloppy One"}};
  }

  SloppyBackend(Host /*host*/, const Config& config)
      : wrong_(config.setting("wrong")), error_(std::stof(std::string(config.setting("error")))) {}

  Answer supports(const Node& node) const {
    const bool is_known = node.op() == Op::Neg || node.op() == Op::Abs;
    return is_known && node.output().dtype() == DType::Float32 && node.output().count() > 0
               ? accept()
               : decline("only Neg and Abs are implemented");
  }

  void compile(StepBuilder& steps, bool /*fuse*/) const {
    steps.host().log(TENON_LOG_INFO, "cutting corners");
    for (uint32_t i = 0; i < steps.graph().node_count(); ++i) {
      add_step(steps, steps.graph().node(i));
    }
  }

 private:
  void add_step(StepBuilder& steps, const Node& node) const {
    const Slot input = steps.read(node.input(0));
    const Slot output = steps.write(node.output());
    const int64_t count = node.output().count();
    const bool negates = node.op() == Op::Neg;
    const float error = name_of(node.op()) == wrong_ ? error_ : 0;
    steps.add("sloppy_unary", DType::Float32, node, [=](const Frame& frame) {
      const auto* x = frame.data<const float>(input);
      auto* y = frame.data<float>(output);
      for (int64_t i = 0; i < count; ++i) {
        y[i] = negates ? -x[i] : std::abs(x[i]);
      }
      y[0] += error;
    });
  }

  std::string wrong_;
  float error_;
};

}  // namespace

const tenon_plugin* tenon_plugin_entry() {
  return plugin_table<SloppyBackend>();
}
