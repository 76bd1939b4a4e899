// Qualcomm's DDK in this process: ONNX Runtime, Qualcomm's provider for it, and the HTP backend.
// QNN's own headers are not public, so ONNX Runtime's C API is the only way in.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <onnxruntime_c_api.h>

#include <tenon/sdk/error.hpp>

#include "chips.hpp"

namespace tenon::npu::qnn {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Runtime {
 public:
  /// Loads the DDK, once. Throws TENON_UNSUPPORTED if it is missing or too old, or if this machine
  /// has neither an NPU nor the emulator.
  static const Runtime& get();

  const OrtApi& api() const { return *api_; }
  OrtEnv* environment() const { return environment_; }

  /// Whether programs run on Qualcomm's emulator, as they do on x86-64.
  bool is_emulator() const { return is_emulator_; }
  /// Such as "v2.51.0.260929181845", as the compiler writes it into its programs.
  const std::string& qairt_version() const { return qairt_version_; }
  const std::string& onnxruntime_version() const { return onnxruntime_version_; }

  /// Loads the compiler and the emulator, which take longer than listing a device should.
  void load_backend() const;

  /// For a session that runs wholly on the HTP, or else fails.
  Owned<OrtSessionOptions> session_options(const Chip& chip, const std::string& performance) const;

  /// Throws the message of `status`, unless it is null.
  void check(OrtStatus* status, tenon_status code = TENON_FAILED) const;

  /// Calls a function of the API whose last argument receives a new object.
  template <typename T, typename Create, typename... Arguments>
  Owned<T> make(void (*release)(T*), Create create, Arguments... arguments) const {
    T* made = nullptr;
    check(create(arguments..., &made));
    return {made, release};
  }

 private:
  Runtime();

  const OrtApi* api_ = nullptr;
  OrtEnv* environment_ = nullptr;
  const OrtEpDevice* device_ = nullptr;
  bool is_emulator_ = false;
  std::string backend_path_;
  std::string qairt_version_;
  std::string onnxruntime_version_;
};

/// Gathers the errors that the DDK logs, which say more than the status that it returns. The DDK
/// has one log for the process, so a second transcript waits until the first has gone.
class Transcript {
 public:
  Transcript();
  ~Transcript();
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;

  std::vector<std::string> errors() const;

 private:
  std::lock_guard<std::mutex> turn_;
};

}  // namespace tenon::npu::qnn
