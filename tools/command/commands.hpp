// The subcommands. Each throws on failure, and leaves standard output to its caller.
#pragma once

#include <string>

#include "tools/command/json.hpp"
#include "tools/command/settings.hpp"

namespace tenon::tools {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

/// The same findings for a person and for --json.
struct Outcome {
  std::string text;
  Json json;
  int status = 0;
};

using Command = Outcome (*)(const Settings&);

Outcome run_command(const Settings& settings);
Outcome bench_command(const Settings& settings);
Outcome explain_command(const Settings& settings);
Outcome profile_command(const Settings& settings);
Outcome diff_command(const Settings& settings);
Outcome compile_command(const Settings& settings);
Outcome quantize_command(const Settings& settings);
Outcome plugins_command(const Settings& settings);
Outcome conform_command(const Settings& settings);

}  // namespace tenon::tools
