#include "api.hpp"

#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

#include <dlfcn.h>

namespace tenon::opencl {
namespace {

#ifdef __LP64__
#define TENON_LIB "lib64"
#else
#define TENON_LIB "lib"
#endif

/// Android has no loader: each vendor ships its driver under a name and in a folder of its own.
constexpr std::array kLibraries{
    "libOpenCL.so.1",
    "libOpenCL.so",
    "libOpenCL-pixel.so",
    "libGLES_mali.so",
    "libmali.so",
    "libPVROCL.so",
    "/vendor/" TENON_LIB "/libOpenCL.so",
    "/system/vendor/" TENON_LIB "/libOpenCL.so",
    "/system/" TENON_LIB "/libOpenCL.so",
    "/vendor/" TENON_LIB "/egl/libGLES_mali.so",
    "/system/vendor/" TENON_LIB "/egl/libGLES_mali.so",
    "/vendor/" TENON_LIB "/libPVROCL.so",
};

/// Nothing if a call is missing, as in a library for OpenCL 1.1 or for graphics alone.
std::optional<Api> find_calls(void* library) {
  // Pixel phones export these two in place of the calls themselves.
  const auto enable = reinterpret_cast<void (*)()>(dlsym(library, "enableOpenCL"));
  const auto find = reinterpret_cast<void* (*)(const char*)>(dlsym(library, "loadOpenCLPointer"));
  if (enable != nullptr) {
    enable();
  }
  Api api;
  bool is_whole = true;
  const auto bind = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(find != nullptr ? find(name) : dlsym(library, name));
    is_whole = is_whole && function != nullptr;
  };
#define TENON_BIND_CALL(name) bind(api.name, "cl" #name);
  TENON_OPENCL_CALLS(TENON_BIND_CALL)
#undef TENON_BIND_CALL
  return is_whole ? std::optional(api) : std::nullopt;
}

/// Khronos's loader splits this list in place as it starts, after which the app's child processes
/// would find only the first driver.
class DriverListKeeper {
 public:
  ~DriverListKeeper() {
    if (list_ != nullptr && list_ != whole_) {
      whole_.copy(list_, whole_.size());
    }
  }

 private:
  char* list_ = std::getenv("OCL_ICD_FILENAMES");
  std::string whole_ = list_ != nullptr ? list_ : "";
};

/// A library that has a platform is never closed, since drivers leave threads running.
Api open_library() {
  const DriverListKeeper keeper;
  std::string reason = "no OpenCL library was found";
  for (const char* name : kLibraries) {
    void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      continue;
    }
    const std::optional<Api> api = find_calls(library);
    cl_uint platforms = 0;
    if (api && api->GetPlatformIDs(0, nullptr, &platforms) == CL_SUCCESS && platforms != 0) {
      return *api;
    }
    reason = std::string(name) + (api ? " finds no OpenCL driver" : " lacks calls of OpenCL 1.2");
  }
  throw Error(TENON_UNSUPPORTED,
              reason + "; install the GPU's OpenCL driver, or on Android declare libOpenCL.so " +
                  "with <uses-native-library> in the app's manifest");
}

}  // namespace

const Api& cl() {
  static const Api kApi = open_library();
  return kApi;
}

void check(cl_int code, const char* action) {
  if (code == CL_SUCCESS) {
    return;
  }
  const auto [status, cause] = [code]() -> std::pair<tenon_status, const char*> {
    switch (code) {
      case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      case CL_OUT_OF_HOST_MEMORY:
      case CL_INVALID_BUFFER_SIZE:
        return {TENON_OUT_OF_MEMORY, "there is not enough memory"};
      case CL_OUT_OF_RESOURCES:
        return {TENON_FAILED, "the device is out of resources"};
      case CL_DEVICE_NOT_AVAILABLE:
      case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        return {TENON_DEVICE_LOST, "the device has stopped working"};
      default:
        return {TENON_FAILED, "the driver refuses"};
    }
  }();
  throw Error(status, std::string("cannot ") + action + ": " + cause + " (OpenCL error " +
                          std::to_string(code) + ")");
}

Interval interval_of(cl_event event) {
  const auto time = [event](cl_profiling_info which) {
    cl_ulong ns = 0;
    check(cl().GetEventProfilingInfo(event, which, sizeof ns, &ns, nullptr), "time a command");
    return ns;
  };
  return {time(CL_PROFILING_COMMAND_START), time(CL_PROFILING_COMMAND_END)};
}

}  // namespace tenon::opencl
