#include "core.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <tenon/sdk/error.hpp>

namespace tenon::npu::openvino {
namespace {

/// The C API exports only to a path. This file is on no disk, so a crash leaves nothing behind.
class MemoryFile {
 public:
  MemoryFile()
      : descriptor_(static_cast<int>(syscall(SYS_memfd_create, "tenon-openvino", MFD_CLOEXEC))) {
    check(descriptor_ >= 0);
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

  std::string read() const {
    const off_t size = lseek(descriptor_, 0, SEEK_END);
    check(size >= 0);
    std::string bytes(size, '\0');
    for (off_t done = 0; done < size;) {
      const ssize_t count = pread(descriptor_, &bytes[done], size - done, done);
      check(count > 0);
      done += count;
    }
    return bytes;
  }

 private:
  static void check(bool succeeded) {
    if (!succeeded) {
      throw std::system_error(errno, std::generic_category(), "cannot hold OpenVINO's program");
    }
  }

  int descriptor_;
};

}  // namespace

Core::Core(std::string device) : device_(std::move(device)), core_(nullptr, api().ov_core_free) {
  ov_core_t* created = nullptr;
  api().check(api().ov_core_create(&created), TENON_UNSUPPORTED, "start");
  core_.reset(created);
  // Until the device's library is loaded, a setting is stored unchecked and fails a later call.
  static_cast<void>(property("SUPPORTED_PROPERTIES"));
}

std::optional<std::string> Core::property(const char* key) const {
  char* value = nullptr;
  if (api().ov_core_get_property(core_.get(), device_.c_str(), key, &value) != OK) {
    return std::nullopt;
  }
  return Owned<const char>(value, api().ov_free).get();
}

void Core::set(const char* key, const std::string& value) {
  api().check(api().ov_core_set_property(core_.get(), device_.c_str(), key, value.c_str()),
              TENON_UNSUPPORTED, std::string("set ") + key + " to " + value);
}

std::string Core::compile(std::string_view model) const {
  const Api& ov = api();
  ov_model_t* read = nullptr;
  ov.check(ov.ov_core_read_model_from_memory_buffer(core_.get(), model.data(), model.size(),
                                                    nullptr, &read),
           TENON_UNSUPPORTED, "read the model");
  const Owned<ov_model_t> owned_model(read, ov.ov_model_free);

  ov_compiled_model_t* compiled = nullptr;
  ov.check(ov.ov_core_compile_model(core_.get(), read, device_.c_str(), 0, &compiled),
           TENON_UNSUPPORTED, "compile for its " + device_ + " device");
  const Owned<ov_compiled_model_t> owned_program(compiled, ov.ov_compiled_model_free);

  const MemoryFile file;
  ov.check(ov.ov_compiled_model_export_model(compiled, file.path().c_str()), TENON_FAILED,
           "export the program");
  return file.read();
}

Owned<ov_compiled_model_t> Core::import(std::string_view program) const {
  ov_compiled_model_t* imported = nullptr;
  api().check(api().ov_core_import_model(core_.get(), program.data(), program.size(),
                                         device_.c_str(), &imported),
              TENON_STALE_BLOB, "load the program");
  return {imported, api().ov_compiled_model_free};
}

}  // namespace tenon::npu::openvino
