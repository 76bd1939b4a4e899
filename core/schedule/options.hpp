#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cache/cache_options.hpp"
#include "isolation/isolation_options.hpp"
#include "loader/log.hpp"
#include "loader/plugin.hpp"
#include "machine/power_mode.hpp"

namespace tenon::core {

enum class Precision : uint8_t { Auto, Fp32, Fp16 };

/// How a model is loaded and run. tenon_options_set explains each.
struct Options {
  std::vector<std::string> backends{"cpu"};
  uint32_t device = 0;
  bool strict = false;
  bool measures = true;  ///< Whether `auto` corrects its costs by running.
  bool compiles_new_sizes = true;
  IsolationOptions isolation;
  Precision precision = Precision::Auto;
  uint32_t threads = 0;
  uint64_t memory_limit = 0;  ///< 0 for the machine's memory.
  PowerMode power = PowerMode::Auto;
  std::vector<std::string> plugin_folders;
  std::vector<PluginLocation> offered_plugins;
  std::set<std::string> excluded_plugins;       ///< Those that no class, nor `auto`, stands for.
  std::set<std::string, std::less<>> disabled;  ///< Passes, "fusion" and "compiled".
  std::vector<std::string> watched;
  std::string params;  ///< A Paddle model's parameter file, or empty to look beside the model.
  std::map<std::string, std::map<std::string, std::string>> settings;  ///< By plugin, then key.
  CacheOptions cache;
  LogOptions log;
  std::string target;       ///< An absent chip, for a model that is only saved.
  std::string system_root;  ///< Goes before /sys and /proc. No key sets it: it is for tests.

  bool uses_saved_sections() const { return !disabled.contains("compiled"); }
  bool places_by_cost() const { return backends.front() == "auto"; }

  /// Throws for an unknown key or a malformed value.
  void set(std::string_view key, std::string_view value);
};

}  // namespace tenon::core
