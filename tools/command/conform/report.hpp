// The findings of a conformance run, in each of their forms.
#pragma once

#include <string>
#include <vector>

#include "tools/command/conform/coverage.hpp"
#include "tools/command/conform/findings.hpp"

namespace tenon::tools {

struct Report {
  explicit Report(const Findings& found);

  /// The plugin, its device, the precision, the tolerances and the cases chosen.
  std::string setting_text() const;
  std::string verdict_text() const;
  Table by_check(bool with_promises) const;

  std::string text() const;
  Json json() const;
  std::string junit() const;
  std::string page() const;

  const Findings& findings;
  Tally tally;
  Coverage coverage;
  /// Why the run fails although no case may have: none ran, or the coverage is too low.
  std::vector<std::string> shortfalls;
  bool conforms;
};

/// The particulars, the graph, what the plugin printed, and the command that repeats it.
std::string failure_text(const Record& record);

}  // namespace tenon::tools
