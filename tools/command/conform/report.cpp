#include "tools/command/conform/report.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <tenon/tenon.h>

#include "tools/command/conform/supervisor.hpp"

namespace tenon::tools {
namespace {

/// The terminal shows this many failures in full, and this many names.
constexpr size_t kMostShown = 10;

std::string indented(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    result += fmt::format("  {}\n", text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result;
}

std::vector<std::pair<std::string_view, Tally>> tally_checks(const Findings& findings) {
  std::vector<std::pair<std::string_view, Tally>> checks;
  for (const Record& record : findings.records) {
    if (checks.empty() || checks.back().first != record.entry.check) {
      checks.emplace_back(record.entry.check, Tally());
    }
    checks.back().second.add(record);
  }
  return checks;
}

std::vector<std::string> find_shortfalls(const Findings& findings, const Tally& tally,
                                         const Coverage& coverage) {
  std::vector<std::string> shortfalls;
  if (tally.taken() == 0) {
    shortfalls.emplace_back(tally.declined > 0 ? "no case ran: the plugin declined them all"
                                               : "no case ran");
  } else if (tally.taken() == tally.expected_failures) {
    shortfalls.emplace_back("no case passed: all that ran were expected to fail");
  }
  Tally sound = coverage.overall();
  sound.declined += std::exchange(sound.expected_failures, 0);
  const std::optional<double> least = findings.settings.conform.min_coverage;
  if (least && sound.percent_taken() + 1e-9 < *least) {
    shortfalls.push_back(
        fmt::format("the coverage, {}, is below --min-coverage {:g}", percent_text(sound), *least));
  }
  return shortfalls;
}

Json json_of(const Tally& tally) {
  return Json::object({{"passed", tally.passed},
                       {"failed", tally.failed},
                       {"declined", tally.declined},
                       {"crashed", tally.crashed},
                       {"expected_failures", tally.expected_failures},
                       {"errors", tally.errors},
                       {"not_run", tally.not_run}});
}

Json json_of(const Record& record) {
  return Json::object({{"name", record.entry.name},
                       {"check", std::string(record.entry.check)},
                       {"result", std::string(name_of(record.finding.result))},
                       {"fault", record.finding.fault},
                       {"detail", record.finding.detail},
                       {"command", record.command},
                       {"graph", record.finding.graph},
                       {"printed", record.printed}});
}

std::string tolerances_text(const Json& tolerances) {
  std::vector<std::string> units;
  for (const char* dtype : {"float32", "float64", "float16", "bfloat16"}) {
    units.push_back(
        fmt::format("{} 2^{:g}", dtype, std::log2(tolerances["units"][dtype].number())));
  }
  return fmt::format(
      "Tolerances  {:g} times what an element moves if each node errs by one unit:\n"
      "            {}\n"
      "            A quantized result within {:g} of a level; integers and moved data exact\n",
      tolerances["margin"].number(), join(units), tolerances["quantized_levels"].number());
}

std::string failures_text(const Findings& findings) {
  std::string text;
  size_t failures = 0;
  std::map<std::string, size_t> faults;
  for (const Record& record : findings.records) {
    if (!record.is_failure()) {
      continue;
    }
    // The first of each fault is shown, however many others come before it.
    if (++faults[record.finding.fault] == 1 || failures < kMostShown) {
      text += fmt::format("FAILED {}: {}\n{}\n", record.entry.name, record.finding.fault,
                          indented(failure_text(record)));
    }
    ++failures;
  }
  if (failures > kMostShown) {
    Table table({">failures", "fault"});
    for (const auto& [fault, count] : faults) {
      table.add({std::to_string(count), fault});
    }
    text += "Not every failure is shown; --json, --junit and --html have them all.\n";
    text += table.text() + "\n";
  }
  return text;
}

std::vector<std::string> unexpected_passes(const Findings& findings) {
  std::vector<std::string> names;
  for (const Record& record : findings.records) {
    if (record.is_unexpected_pass()) {
      names.push_back(record.entry.name);
    }
  }
  return names;
}

}  // namespace

std::string failure_text(const Record& record) {
  std::string text = record.finding.detail + "\n";
  if (!record.finding.graph.empty()) {
    text += "The graph:\n" + indented(record.finding.graph);
  }
  if (!record.printed.empty()) {
    text += "The plugin printed:\n" + indented(record.printed);
  }
  return text + "To repeat it:\n" + indented(record.command);
}

Report::Report(const Findings& found)
    : findings(found),
      tally(found.tally()),
      coverage(found.records),
      shortfalls(find_shortfalls(found, tally, coverage)),
      conforms(shortfalls.empty() && std::ranges::none_of(found.records, &Record::is_failure)) {}

std::string Report::setting_text() const {
  const Settings& settings = findings.settings;
  const Json& identity = findings.identity;
  std::string text = fmt::format("Plugin      {} {} ({})\n", findings.plugin_name(),
                                 identity["version"].text(), findings.path);
  for (const auto& [key, value] : settings.placement.plugin_options) {
    text += fmt::format("Option      {}={}\n", key, value);
  }
  if (settings.target) {
    text +=
        fmt::format("Target      {}: programs were compiled, and none was run\n", *settings.target);
  }
  if (const std::string arithmetic = identity["arithmetic"].text(); !arithmetic.empty()) {
    const std::string driver = identity["driver"].text();
    text += fmt::format("Device      {}: {}{}\n", settings.placement.device,
                        identity["device"].text(), driver.empty() ? "" : "; driver " + driver);
    text += fmt::format("Precision   {}: float32 values are held to {} arithmetic\n",
                        settings.placement.precision, arithmetic);
    if (identity["finite_only"].is_true()) {
      text += "Range       the device has no NaN or infinity, and was not tested with them\n";
    }
    text += tolerances_text(identity["tolerances"]);
  }
  const ConformSettings& chosen = settings.conform;
  text += fmt::format("Cases       the {} tier of Tenon {}, seed {}",
                      chosen.is_quick ? "quick" : "full", tenon_version(), chosen.seed);
  text += chosen.filters.empty() ? "" : ", only " + join(chosen.filters);
  text += chosen.shards == 1 ? "" : fmt::format(", shard {}/{}", chosen.shard, chosen.shards);
  return text + "\n";
}

std::string Report::verdict_text() const {
  std::string text;
  if (std::vector<std::string> names = unexpected_passes(findings); !names.empty()) {
    text += fmt::format("{} passed though expected to fail:\n", counted(names.size(), "case"));
    if (names.size() > kMostShown) {
      names.resize(kMostShown);
      names.emplace_back("...");
    }
    text += indented(join(names, "\n"));
  }
  if (tally.not_run > 0) {
    const bool has_loaded = std::ranges::none_of(
        findings.records, [](const Record& record) { return record.entry.name == "loading"; });
    text += fmt::format(
        "{} did not run, because {}.\n", counted(tally.not_run, "case"),
        has_loaded
            ? fmt::format("the plugin had hung {} times; if it is only slow, raise --timeout",
                          kMostHangs)
            : "the plugin did not load");
  }
  text += fmt::format("{} passed, {} failed, {} crashed, {} declined", tally.passed, tally.failed,
                      tally.crashed, tally.declined);
  text += tally.expected_failures == 0
              ? ""
              : fmt::format(", {} failed as expected", tally.expected_failures);
  text += tally.errors == 0 ? "" : fmt::format(", {} in the suite", counted(tally.errors, "error"));
  text +=
      fmt::format("; coverage {}; {:.1f} s\n", percent_text(coverage.overall()), findings.seconds);
  if (!conforms) {
    return text +
           fmt::format("FAILED{}{}\n", shortfalls.empty() ? "" : ": ", join(shortfalls, "; "));
  }
  return text + fmt::format("PASSED{}{}\n", findings.settings.target ? ", compiling only" : "",
                            tally.expected_failures > 0 ? ", with expected failures" : "");
}

Table Report::by_check(bool with_promises) const {
  Table table({"check", ">passed", ">failed", ">crashed", ">declined",
               with_promises ? "a plugin that passes" : ""});
  for (const auto& [check, counts] : tally_checks(findings)) {
    table.add({std::string(check), std::to_string(counts.passed), std::to_string(counts.failed),
               std::to_string(counts.crashed), std::to_string(counts.declined),
               std::string(with_promises ? conform::promise_of(check) : "")});
  }
  return table;
}

std::string Report::text() const {
  std::string text = setting_text() + "\n" + failures_text(findings) + by_check(false).text();
  if (coverage.overall().offered() > 0) {
    text += "\n" + coverage.by_family().text();
    text += findings.settings.verbosity > 0 ? "\n" + coverage.by_operator().text() : "";
    text += coverage.overall().declined > 0 ? "\n" + coverage.commonest_reasons(5).text() : "";
  }
  return text + "\n" + verdict_text();
}

Json Report::json() const {
  std::vector<Json> failures;
  std::vector<Json> expected;
  for (const Record& record : findings.records) {
    if (record.went_wrong()) {
      (record.is_failure() ? failures : expected).push_back(json_of(record));
    }
  }
  std::vector<Json> checks;
  for (const auto& [check, counts] : tally_checks(findings)) {
    checks.push_back(json_of(counts).with({{"name", std::string(check)}}));
  }
  const Settings& settings = findings.settings;
  const Json& identity = findings.identity;
  return json_of(tally).with({{"conforms", conforms},
                              {"shortfalls", shortfalls},
                              {"plugin", Json::object({{"name", findings.plugin_name()},
                                                       {"version", identity["version"]},
                                                       {"path", findings.path}})},
                              {"device", Json::object({{"index", settings.placement.device},
                                                       {"name", identity["device"]},
                                                       {"driver", identity["driver"]},
                                                       {"finite_only", identity["finite_only"]}})},
                              {"precision", identity["arithmetic"]},
                              {"tolerances", identity["tolerances"]},
                              {"target", settings.target ? Json(*settings.target) : Json()},
                              {"tier", settings.conform.is_quick ? "quick" : "full"},
                              {"seed", settings.conform.seed},
                              {"seconds", findings.seconds},
                              {"checks", checks},
                              {"coverage", coverage.json()},
                              {"failures", failures},
                              {"failed_as_expected", expected},
                              {"unexpected_passes", unexpected_passes(findings)}});
}

}  // namespace tenon::tools
