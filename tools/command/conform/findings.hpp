// What a conformance run found, for all of its reports.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/command/json.hpp"
#include "tools/command/settings.hpp"
#include "tools/conform/proctor.hpp"

namespace tenon::tools {

/// One case, or the loading or unloading of the plugin.
struct Record {
  conform::Entry entry;
  size_t expectation = 0;  ///< The pattern of the expected failures that it matches, or 0.
  conform::Finding finding;
  std::string printed;
  double seconds = 0;
  bool was_alone = true;      ///< Whether it was its process's first case.
  bool was_own_work = false;  ///< As in Reply.
  std::string command;        ///< Repeats it, if it went wrong.

  bool went_wrong() const;

  /// Whether it fails the run. An error of the suite's does, even where a failure is expected.
  bool is_failure() const;
  bool is_expected_failure() const { return went_wrong() && !is_failure(); }
  bool is_unexpected_pass() const;
};

struct Tally {
  size_t passed = 0;
  size_t failed = 0;
  size_t declined = 0;
  size_t crashed = 0;
  size_t expected_failures = 0;
  size_t errors = 0;
  size_t not_run = 0;

  void add(const Record& record);

  /// The cases that the plugin claimed, rightly or not.
  size_t taken() const { return passed + failed + crashed + expected_failures; }
  size_t offered() const { return taken() + declined; }
  double percent_taken() const;
};

struct Findings {
  const Settings& settings;
  std::string path;
  Json identity;  ///< Null if the plugin never loaded.
  std::vector<Record> records;
  double seconds = 0;

  Tally tally() const;
  std::string plugin_name() const;
};

std::string_view name_of(conform::Result result);

/// The command line for one case, or with no name for all that were selected.
std::string repeating_command(const Settings& settings, const std::string& name);

}  // namespace tenon::tools
