// A plugin that runs Neg and Abs in float32, and misbehaves as its option says.
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <unistd.h>

#include <tenon/sdk/backend.hpp>

namespace {

using namespace tenon;
using namespace tenon::sdk;

constexpr std::array<tenon_option, 1> kOptions{{
    {"does", "abort",
     "nothing; abort, exit, hang, babble or err in Abs; tire after some runs; abort-on-close or "
     "hang-on-close"},
}};

constexpr const char* kAwkwardText = "<b>&\"'\x1b[31m \xff \xef\xbf\xbf ]]>";

class ErraticBackend {
 public:
  static constexpr PluginInfo kInfo{
      .name = "erratic", .version = "1.0", .device_class = TENON_CLASS_NPU, .options = kOptions};

  static std::vector<Device> devices(Host /*host*/) { return {{"Erratic <One>"}}; }

  ErraticBackend(Host /*host*/, const Config& config) : does_(config.setting("does")) {}
  ErraticBackend(const ErraticBackend&) = delete;
  ErraticBackend& operator=(const ErraticBackend&) = delete;

  ~ErraticBackend() {
    if (does_.ends_with("-on-close")) {
      misbehave(does_.substr(0, does_.find('-')));
    }
  }

  static Answer supports(const Node& node) {
    const bool is_known = node.op() == Op::Neg || node.op() == Op::Abs;
    return is_known && node.output().dtype() == DType::Float32 ? accept() : decline(kAwkwardText);
  }

  void compile(StepBuilder& steps, bool /*fuse*/) const {
    for (uint32_t i = 0; i < steps.graph().node_count(); ++i) {
      add_step(steps, steps.graph().node(i));
    }
  }

 private:
  static void misbehave(const std::string& how) {
    do {
      std::printf("last words %s\n", kAwkwardText);
    } while (how == "babble");
    if (how == "abort") {
      std::abort();
    }
    if (how == "exit") {
      std::exit(0);
    }
    if (how == "hang") {
      pause();
    }
  }

  void add_step(StepBuilder& steps, const Node& node) const {
    const bool is_abs = node.op() == Op::Abs;
    if (is_abs) {
      misbehave(does_);
    }
    const bool errs = (is_abs && does_ == "err") || (does_ == "tire" && ++compiled_ > 6);
    const Slot input = steps.read(node.input(0));
    const Slot output = steps.write(node.output());
    const int64_t count = node.output().count();
    steps.add("unary", DType::Float32, node, [=](const Frame& frame) {
      for (int64_t i = 0; i < count; ++i) {
        const float x = frame.data<const float>(input)[i];
        frame.data<float>(output)[i] = errs && i == count - 1 ? -1234 : (is_abs ? std::abs(x) : -x);
      }
    });
  }

  std::string does_;
  mutable int compiled_ = 0;
};

}  // namespace

const tenon_plugin* tenon_plugin_entry() {
  return plugin_table<ErraticBackend>();
}
