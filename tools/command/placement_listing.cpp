#include "tools/command/placement_listing.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>

namespace tenon::tools {
namespace {

struct Refusal {
  std::string text;
  size_t steps;
};

/// Adds the step's refusals, and returns their numbers, such as "[1]".
std::string add_refusals(const Step& step, std::vector<Refusal>& refusals) {
  std::string marks;
  for (const Json& declined : step.report["declined"].items()) {
    const std::string text = fmt::format("{} declined {}: {}", declined["backend"].text(),
                                         step.ops_text(), declined["reason"].text());
    auto found = std::ranges::find(refusals, text, &Refusal::text);
    if (found == refusals.end()) {
      found = refusals.insert(found, {text, 0});
    }
    ++found->steps;
    marks += fmt::format(" [{}]", found - refusals.begin() + 1);
  }
  return marks;
}

std::string refusals_text(const std::vector<Refusal>& refusals) {
  std::string text = refusals.empty() ? "" : "\nWhy not elsewhere:\n";
  for (size_t i = 0; i < refusals.size(); ++i) {
    text += fmt::format("  [{}] {} ({})\n", i + 1, refusals[i].text,
                        counted(refusals[i].steps, "step"));
  }
  return text;
}

std::string decision_text(const Json& decision) {
  Table table({"", ">predicted ms", ">measured ms", "nodes"});
  std::string failures;
  for (const Json& candidate : decision["candidates"].items()) {
    std::vector<std::string> shares;
    for (const Json& share : candidate["backends"].items()) {
      shares.push_back(fmt::format("{} on {}", share["nodes"].count(), share["name"].text()));
    }
    const double measured_ms = candidate["measured_ms"].number();
    const std::string failure = candidate["failure"].text();
    const std::string unmeasured = failure.empty() ? "not run" : "failed";
    table.add({candidate["chosen"].is_true() ? "chosen" : "",
               decimal_text(candidate["predicted_ms"].number()),
               measured_ms > 0 ? decimal_text(measured_ms) : unmeasured, join(shares)});
    failures += failure.empty() ? "" : "  " + failure + "\n";
  }
  const std::string basis = decision["basis"].text();
  return fmt::format("auto went by {}:\n{}{}\n",
                     basis == "costs"      ? "the plugins' costs"
                     : basis == "measured" ? "measurement"
                                           : "measurements in the cache",
                     table.text(), failures);
}

}  // namespace

std::string decisions_text(const Trace& trace) {
  std::string text;
  for (const Json& decision : trace.report["auto"].items()) {
    text += decision_text(decision);
  }
  return text;
}

PlacementListing list_placement(const Trace& trace) {
  Table table({">step", "operators", "backend", "kernel", "precision", "result", "node"});
  std::vector<Refusal> refusals;
  size_t number = 0;
  for (const Step& step : trace.steps) {
    table.add({std::to_string(++number), step.ops_text(),
               step.backend + add_refusals(step, refusals), step.kernel_lines(),
               step.report["precision"].text(), step.shape_text(), step.name});
  }
  return {std::move(table), refusals_text(refusals)};
}

}  // namespace tenon::tools
