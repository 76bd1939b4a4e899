#include <algorithm>

#include <fmt/core.h>

#include "tools/command/commands.hpp"
#include "tools/command/job.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {
namespace {

/// Each distinct refusal once, under a number that the table of steps refers to.
class Refusals {
 public:
  /// Returns the numbers of the step's refusals, such as "[1]".
  std::string add(const Step& step) {
    std::string marks;
    for (const Json& declined : step.report["declined"].items()) {
      const std::string text = fmt::format("{} declined {}: {}", declined["backend"].text(),
                                           step.ops_text(), declined["reason"].text());
      auto found = std::ranges::find(entries_, text, &Entry::text);
      if (found == entries_.end()) {
        found = entries_.insert(found, {text, 0});
      }
      ++found->steps;
      marks += fmt::format(" [{}]", found - entries_.begin() + 1);
    }
    return marks;
  }

  std::string text() const {
    std::string text = entries_.empty() ? "" : "\nWhy not elsewhere:\n";
    for (size_t i = 0; i < entries_.size(); ++i) {
      text += fmt::format("  [{}] {} ({})\n", i + 1, entries_[i].text,
                          counted(entries_[i].steps, "step"));
    }
    return text;
  }

 private:
  struct Entry {
    std::string text;
    size_t steps;
  };

  std::vector<Entry> entries_;
};

}  // namespace

Outcome explain_command(const Settings& settings) {
  Job job(settings, MissingInputs::Generate);
  const Trace trace = job.trace();

  Table table({">step", "operators", "backend", "kernel", "precision", "result", "node"});
  Refusals refusals;
  size_t number = 0;
  for (const Step& step : trace.steps) {
    table.add({std::to_string(++number), step.ops_text(), step.backend + refusals.add(step),
               step.kernel_lines(), step.report["precision"].text(), step.shape_text(), step.name});
  }

  std::string text = job.inputs_text();
  text += trace.steps.empty() ? "" : table.text() + refusals.text() + "\n";
  text += trace.placement_text();
  for (const BackendUse& backend : trace.backends) {
    text += fmt::format("  {}: {}\n", backend.name, backend.device);
  }
  text += fmt::format("Memory: an arena of {} for {}, and {} of packed weights.\n",
                      bytes_text(trace.report["arena_bytes"].number()),
                      counted(trace.report["partitions"].count(), "partition"),
                      bytes_text(trace.report["packed_bytes"].number()));
  for (const std::string& warning : trace.report["warnings"].texts()) {
    text += fmt::format("Warning: {}\n", warning);
  }
  return {text, trace.report.with({{"inputs", job.inputs_json()}})};
}

}  // namespace tenon::tools
