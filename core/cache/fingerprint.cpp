#include "cache/fingerprint.hpp"

#include <algorithm>
#include <vector>

#include "graph/errors.hpp"
#include "loader/backend.hpp"
#include "loader/cpu.hpp"

namespace tenon::core {
namespace {

/// Raise it when the keys of CacheVisit change their meaning.
constexpr const char* kCacheVersion = "1";

std::string property(const BackendFingerprint& fingerprint, const std::string& name) {
  const auto found = fingerprint.find(name);
  return found != fingerprint.end() ? found->second : "";
}

bool describes_device(const std::string& name) {
  return name == "target" || name == "device" || name == "driver" || name == "CPU features";
}

bool is_in_keys(const Plugin& plugin, std::string_view key) {
  return std::ranges::none_of(plugin.options(), [&](const tenon_option& option) {
    return option.key == key && (option.flags & TENON_OPTION_NOT_IN_KEYS) != 0;
  });
}

}  // namespace

BackendFingerprint make_fingerprint(const Plugin& plugin, const Device& device,
                                    const BackendConfig& config) {
  const auto text = [](const char* given) { return given != nullptr ? given : ""; };
  BackendFingerprint fingerprint{
      {"cache version", kCacheVersion},
      {"version", text(plugin.table().version)},
      {"build", text(plugin.table().build)},
      {"precision", (config.precisions & TENON_PRECISION_FP16) != 0 ? "fp16" : "fp32"}};
  for (const tenon_setting& setting : config.settings) {
    if (is_in_keys(plugin, setting.key)) {
      fingerprint[fmt::format("option {}", setting.key)] = text(setting.value);
    }
  }
  if (config.target != nullptr) {
    fingerprint["target"] = config.target;
    return fingerprint;
  }
  fingerprint["driver"] = device.driver;
  if (device.device_class == TENON_CLASS_CPU) {
    fingerprint["CPU features"] = fmt::format("{:#x}", this_cpu().features);
  }
  // A CPU plugin chooses its kernels by features alone, so they serve processors of many names.
  if (device.device_class != TENON_CLASS_CPU || plugin.table().device_class != TENON_CLASS_CPU) {
    fingerprint["device"] = device.name;
  }
  return fingerprint;
}

std::string disk_key_prefix(const std::string& plugin, const BackendFingerprint& fingerprint) {
  std::string prefix = plugin + "\n";
  for (const auto& [name, value] : fingerprint) {
    // The length keeps a value from passing for several.
    prefix += fmt::format("{} ({}): {}\n", name, value.size(), value);
  }
  return prefix + "\n";
}

bool is_for_target(const BackendFingerprint& fingerprint) {
  return fingerprint.contains("target");
}

bool is_same_build(const BackendFingerprint& a, const BackendFingerprint& b) {
  const auto agree = [&](const char* name) { return property(a, name) == property(b, name); };
  return agree("cache version") && agree("version") && agree("build");
}

std::string describe_misfit(const BackendFingerprint& saved, const BackendFingerprint& present) {
  BackendFingerprint both = saved;
  both.insert(present.begin(), present.end());
  std::vector<std::string> differences;
  for (const auto& [name, value] : both) {
    const std::string before = property(saved, name);
    const std::string now = property(present, name);
    if (before != now && !(is_for_target(saved) && describes_device(name))) {
      differences.push_back(fmt::format("{} \"{}\" then, \"{}\" now", name, before, now));
    }
  }
  return join(differences, "; ");
}

}  // namespace tenon::core
