// Draws the catalogue's cases and puts them to one plugin, in this process.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "catalogue.hpp"

namespace tenon::conform {

struct Setup {
  std::vector<std::string> folders;  ///< Where `reference` is looked for.
  std::string path;                  ///< Of the plugin's library.
  uint32_t device = 0;
  std::string precision;
  std::vector<std::pair<std::string, std::string>> settings;  ///< PLUGIN.KEY, and its value.
  std::string target;
  bool uses_cache = true;
  std::optional<std::string> cache_folder;
  uint64_t seed = 0;
};

/// What is being tested, and to what it is held.
struct Identity {
  std::string name;
  std::string version;
  std::string device;
  std::string driver;
  std::string arithmetic;  ///< What float32 values may be computed in: "fp32" or "fp16".
  std::vector<std::pair<std::string, double>> tolerances;  ///< Each float type's unit of error.
  double margin = 0;
  double quantized_levels = 0;
  bool is_finite_only = false;
};

/// `Error` is a fault of the suite's, and says nothing of the plugin.
enum class Result : uint8_t { NotRun, Passed, Failed, Declined, Crashed, Error };

struct Finding {
  Result result = Result::NotRun;
  std::string fault;
  std::string detail;
  std::string graph;  ///< A listing of a failed case, where `detail` may not show all of it.
};

class Proctor {
 public:
  /// Opens `reference` alone. `is_own_work` is true while the generator or the reference runs, so
  /// that a watching process knows whose time is passing.
  Proctor(Setup setup, std::atomic<bool>& is_own_work);
  ~Proctor();

  /// Throws, with the cause, if the plugin cannot be used as the setup says.
  Identity open();

  /// Only after `open`.
  Finding examine(const Entry& entry);

  /// Does all that the case needs of the generator and the reference, without the plugin.
  Finding rehearse(const Entry& entry);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tenon::conform
