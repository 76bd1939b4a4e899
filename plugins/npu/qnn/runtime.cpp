#include "runtime.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "banner.hpp"
#include "ddk_library.hpp"
#include "qairt_version.hpp"

namespace tenon::npu::qnn {
namespace {

constexpr const char* kProvider = "QNNExecutionProvider";
constexpr const char* kProviderLibrary = "libonnxruntime_providers_qnn.so";
/// That of ONNX Runtime 1.24, the oldest that Qualcomm's provider works with.
constexpr uint32_t kApiVersion = 24;
static_assert(ORT_API_VERSION >= kApiVersion, "ONNX Runtime's headers must be of 1.24 or later");

#ifdef __x86_64__
constexpr bool kHasEmulator = true;
#else
constexpr bool kHasEmulator = false;
#endif

struct Log {
  std::mutex turn;
  std::mutex writing;
  std::optional<std::vector<std::string>> errors;
};

/// Never destroyed, since the DDK may log while the process ends.
Log& the_log() {
  static Log& log = *new Log;
  return log;
}

void record(void* /*context*/, OrtLoggingLevel severity, const char* /*category*/,
            const char* /*log*/, const char* /*place*/, const char* message) noexcept {
  // Every session warns of features that it lacks. The warnings that matter are about a node.
  if (severity < ORT_LOGGING_LEVEL_ERROR && !std::strstr(message, "tenon_n")) {
    return;
  }
  const auto add = [message] {
    Log& log = the_log();
    const std::lock_guard lock(log.writing);
    if (log.errors && std::ranges::count(*log.errors, message) == 0) {
      log.errors->emplace_back(message);
    }
  };
  catch_errors(add, [](const char* /*message*/) {});
}

std::string require_library(const std::string& folder, const std::string& file) {
  std::string path = find_library(folder, file);
  if (path.empty()) {
    throw Error(TENON_UNSUPPORTED, "its DDK in " + folder + " lacks " + file +
                                       "; install it again with `scripts/install-ddk qnn`");
  }
  return path;
}

}  // namespace

const Runtime& Runtime::get() {
  static const Runtime& runtime = *new Runtime;
  return runtime;
}

Runtime::Runtime() {
  const std::string folder = find_ddk("qnn", kProviderLibrary);
  backend_path_ = require_library(folder, "libQnnHtp.so");

  // ONNX Runtime has no other switch that acts before its first report.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  const DdkLibrary library(require_library(folder, "libonnxruntime.so"));
  const OrtApiBase* base = library.function<decltype(OrtGetApiBase)>("OrtGetApiBase")();
  onnxruntime_version_ = base->GetVersionString();
  api_ = base->GetApi(kApiVersion);
  if (api_ == nullptr) {
    throw Error(TENON_UNSUPPORTED, "its DDK is too old: " + library.path() + " is ONNX Runtime " +
                                       onnxruntime_version_ +
                                       ", and 1.24 is needed; run `scripts/install-ddk qnn`");
  }
  qairt_version_ = read_qairt_version(backend_path_);

  // Releasing the environment unregisters the provider, so a failure can be tried again.
  Owned<OrtEnv> environment = make(api_->ReleaseEnv, api_->CreateEnvWithCustomLogger, record,
                                   nullptr, ORT_LOGGING_LEVEL_WARNING, "tenon");
  check(api_->DisableTelemetryEvents(environment.get()));
  check(api_->RegisterExecutionProviderLibrary(environment.get(), kProvider,
                                               find_library(folder, kProviderLibrary).c_str()),
        TENON_UNSUPPORTED);

  const OrtEpDevice* const* devices = nullptr;
  size_t count = 0;
  check(api_->GetEpDevices(environment.get(), &devices, &count));
  // The provider stands its emulator on the CPU's entry.
  const auto wanted = kHasEmulator ? OrtHardwareDeviceType_CPU : OrtHardwareDeviceType_NPU;
  for (const OrtEpDevice* device : std::span(devices, count)) {
    if (api_->EpDevice_EpName(device) == std::string_view(kProvider) &&
        api_->HardwareDevice_Type(api_->EpDevice_Device(device)) == wanted) {
      device_ = device;
      break;
    }
  }
  if (device_ == nullptr) {
    throw Error(TENON_UNSUPPORTED,
                "Qualcomm's provider finds no Hexagon NPU, and its emulator is only for x86-64");
  }
  is_emulator_ = kHasEmulator;
  environment_ = environment.release();
}

void Runtime::load_backend() const {
  static const DdkLibrary kBackend = [this] {
    const BannerFilter filter;
    return DdkLibrary(backend_path_);
  }();
}

Owned<OrtSessionOptions> Runtime::session_options(const Chip& chip,
                                                  const std::string& performance) const {
  Owned<OrtSessionOptions> options = make(api_->ReleaseSessionOptions, api_->CreateSessionOptions);
  // Otherwise ONNX Runtime would run on its own CPU kernels whatever the HTP refuses.
  check(api_->AddSessionConfigEntry(options.get(), "session.disable_cpu_ep_fallback", "1"));
  check(api_->SetIntraOpNumThreads(options.get(), 1));
  check(api_->SetSessionLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_WARNING));

  std::vector<const char*> keys;
  std::vector<const char*> values;
  const auto set = [&](const char* key, const char* value) {
    keys.push_back(key);
    values.push_back(value);
  };
  set("backend_path", backend_path_.c_str());
  set("enable_htp_fp16_precision", "1");
  set("offload_graph_io_quantization", "0");
  set("htp_performance_mode", performance.c_str());
  if (!chip.soc_model.empty()) {
    set("soc_model", chip.soc_model.c_str());
  }
  check(api_->SessionOptionsAppendExecutionProvider_V2(options.get(), environment_, &device_, 1,
                                                       keys.data(), values.data(), keys.size()));
  return options;
}

void Runtime::check(OrtStatus* status, tenon_status code) const {
  if (status != nullptr) {
    const Owned<OrtStatus> owned(status, api_->ReleaseStatus);
    throw Error(code, api_->GetErrorMessage(status));
  }
}

Transcript::Transcript() : turn_(the_log().turn) {
  const std::lock_guard lock(the_log().writing);
  the_log().errors.emplace();
}

Transcript::~Transcript() {
  const std::lock_guard lock(the_log().writing);
  the_log().errors.reset();
}

std::vector<std::string> Transcript::errors() const {
  const std::lock_guard lock(the_log().writing);
  return the_log().errors.value_or(std::vector<std::string>{});
}

}  // namespace tenon::npu::qnn
