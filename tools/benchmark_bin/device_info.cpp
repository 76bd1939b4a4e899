#include "tools/benchmark_bin/device_info.hpp"

#include <array>
#include <fstream>
#include <initializer_list>

#include <fmt/core.h>
#ifdef __ANDROID__
#include <sys/system_properties.h>
#else
#include <sys/utsname.h>
#endif

namespace tenon::tools::benchmark {
namespace {

#ifdef __ANDROID__

std::string property(const char* name) {
  std::array<char, PROP_VALUE_MAX> value{};
  __system_property_get(name, value.data());
  return value.data();
}

std::string machine_text() {
  return fmt::format(
      "Brand: {}\nDevice: {}\nModel: {}\nAndroid Version: {}\nAndroid API Level: {}\n",
      property("ro.product.vendor.brand"), property("ro.product.vendor.device"),
      property("ro.product.vendor.model"), property("ro.build.version.release"),
      property("ro.build.version.sdk"));
}

#else

/// From the first of the files that has any text. A device tree's strings end with a zero byte.
std::string first_line(std::initializer_list<const char*> paths) {
  for (const char* path : paths) {
    std::ifstream file(path);
    if (std::string line; std::getline(file, line) && !line.empty()) {
      return line.substr(0, line.find('\0'));
    }
  }
  return "unknown";
}

std::string machine_text() {
  utsname system{};
  uname(&system);
  return fmt::format("Brand: {}\nDevice: {}\nModel: {}\n{} Version: {}\n",
                     first_line({"/sys/class/dmi/id/sys_vendor"}), system.machine,
                     first_line({"/proc/device-tree/model", "/sys/class/dmi/id/product_name"}),
                     system.sysname, system.release);
}

#endif

}  // namespace

std::string device_info(const Trace& trace) {
  std::string text = machine_text();
  for (const BackendUse& use : trace.backends) {
    text += fmt::format("{}: {} (class {})\n", use.name, use.device, use.device_class);
  }
  return text;
}

}  // namespace tenon::tools::benchmark
