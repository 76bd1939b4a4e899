// A plugin that pretends to be a GPU. It runs Neg and Abs on the host, but keeps its "binaries" in
// the cache, shows progress while it makes them, and reports fixed times for kernels, transfers
// and waiting. PRETEND_DRIVER sets the version of its driver.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/backend.hpp>

namespace {

using namespace tenon;
using namespace tenon::sdk;

constexpr std::array<tenon_option, 2> kOptions{{
    {"flavour", "plain", "Changes the binaries."},
    {"budget", "1", "Does not change them.", TENON_OPTION_NOT_IN_KEYS},
}};

class PretendBackend {
 public:
  static constexpr PluginInfo kInfo{
      .name = "pretend", .version = "1.0", .device_class = TENON_CLASS_GPU, .options = kOptions};

  static std::vector<Device> devices(Host /*host*/) { return {}; }

  PretendBackend(Host /*host*/, const Config& config) : flavour_(config.setting("flavour")) {}

  static Answer supports(const Node& node) {
    const bool is_known = node.op() == Op::Neg || node.op() == Op::Abs;
    return is_known && node.output().dtype() == DType::Float32 ? accept() : decline("unknown");
  }

  void compile(StepBuilder& steps, bool /*fuse*/) const {
    // So that a .tenon file has a section for it.
    steps.host().pack<char>({}, "table", 1, [](char* /*table*/) {});
    for (uint32_t i = 0; i < steps.graph().node_count(); ++i) {
      const Node node = steps.graph().node(i);
      build(steps.host().table(), std::string(name_of(node.op())));
      const Slot input = steps.read(node.input(0));
      const Slot output = steps.write(node.output());
      const int64_t count = node.output().count();
      const bool negates = node.op() == Op::Neg;
      steps.add("pretend_unary", DType::Float32, node, [=](const Frame& frame) {
        const auto* x = frame.data<const float>(input);
        std::transform(x, x + count, frame.data<float>(output),
                       [=](float value) { return negates ? -value : std::abs(value); });
      });
    }
  }

 private:
  /// It trusts what the cache gives it, as it would a driver's binary.
  void build(const tenon_host& host, const std::string& kernel) const {
    const std::string binary = kernel + flavour_ + std::string(10000, '.');
    const void* data = nullptr;
    size_t bytes = 0;
    if (host.cache_load != nullptr && host.cache_load(&host, kernel.c_str(), &data, &bytes) != 0) {
      if (std::string_view(static_cast<const char*>(data), bytes) != binary) {
        std::abort();
      }
      return;
    }
    if (host.progress != nullptr) {
      host.progress(&host, ("building " + kernel).c_str(), 1, 2);
    }
    host.log(&host, TENON_LOG_INFO, ("built " + kernel).c_str());
    if (host.cache_store != nullptr) {
      host.cache_store(&host, kernel.c_str(), binary.data(), binary.size());
    }
  }

  std::string flavour_;
};

tenon_status list_devices(const tenon_host* /*host*/, void (*add)(void*, const tenon_device*),
                          void* context) {
  auto device = make_versioned<tenon_device>();
  device.device_class = TENON_CLASS_CPU;  // As a GPU plugin's device is when a CPU emulates it.
  device.precisions = TENON_PRECISION_FP32;
  device.name = "Pretend One";
  device.driver = std::getenv("PRETEND_DRIVER");
  add(context, &device);
  return TENON_OK;
}

/// In microseconds: an upload of 30, kernels of 100 and 200 for each step, a download of 40, and a
/// wait for all but the upload. They are reported last first.
void report_events(const tenon_host* host, uint32_t steps) {
  const auto report = [host](uint32_t kind, uint32_t step, uint64_t start, uint64_t duration) {
    const tenon_event event{sizeof event, kind, step, start * 1000, duration * 1000};
    host->profile(host, &event);
  };
  report(TENON_EVENT_WAIT, TENON_NO_STEP, 30, 300 * steps + 40);
  report(TENON_EVENT_TRANSFER, TENON_NO_STEP, 30 + 300 * steps, 40);
  for (uint32_t step = steps; step-- > 0;) {
    report(TENON_EVENT_KERNEL, step, 130 + 300 * step, 200);
    report(TENON_EVENT_KERNEL, step, 30 + 300 * step, 100);
  }
  report(TENON_EVENT_TRANSFER, 0, 0, 30);
}

tenon_status run(const tenon_host* host, const tenon_run* request) {
  tenon_host unprofiled = *host;
  unprofiled.profile = nullptr;
  const tenon_status status = sdk::detail::Adapter<PretendBackend>::run(&unprofiled, request);
  if (host->profile != nullptr) {
    const Program& program = sdk::detail::Adapter<PretendBackend>::program_of(request->program);
    report_events(host, static_cast<uint32_t>(program.steps.size()));
  }
  return status;
}

}  // namespace

const tenon_plugin* tenon_plugin_entry() {
  static const tenon_plugin kTable = [] {
    tenon_plugin table = *plugin_table<PretendBackend>();
    table.list_devices = list_devices;
    table.run = run;
    return table;
  }();
  return &kTable;
}
