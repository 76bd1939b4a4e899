// Holds one plugin to the reference results and to the contract of plugin.h, a case at a time.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "generator.hpp"
#include "loader/plugin.hpp"

namespace tenon::conform {

/// The plugin under test, and how it is opened.
struct Candidate {
  core::PluginLocation location;
  uint32_t device = 0;
  std::string precision = "auto";               ///< As the API's option.
  std::map<std::string, std::string> settings;  ///< The plugin's own options.
  std::string target;                           ///< An absent chip, to compile for and not run.
  std::string cache_folder;                     ///< Empty for no cache.
};

/// Something that a case can test, such as "results" or "concurrent".
struct Check {
  std::string_view name;
  std::string_view promise;       ///< One sentence: what a plugin that passes does.
  bool needs_several_sizes;       ///< Whether its case must have runs of different sizes.
  bool is_about_library = false;  ///< Whether the case hardly matters, so that a few will do.
};

/// The first is "results", which most cases get.
std::span<const Check> checks();

struct Outcome {
  enum class Result : uint8_t { Passed, Failed, Declined, Crashed };

  Result result = Result::Passed;
  /// A fixed word for what went wrong, such as "wrong-result", "overrun", "crash" or "timeout".
  std::string fault;
  std::string detail;  ///< The particulars, or why the plugin declined.
};

class Examiner {
 public:
  /// Throws, with the cause, if the plugin cannot be loaded or opened.
  Examiner(Candidate candidate, core::Evaluator& reference);
  ~Examiner();

  /// Passed only if the plugin itself computed something. A crash or a hang is the caller's to see.
  Outcome examine(const Check& check, const Case& drawn);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tenon::conform
