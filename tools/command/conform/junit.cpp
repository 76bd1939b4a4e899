// JUnit XML, where what was declined, not run or expected to fail is skipped, and a crash is an
// error.
#include <map>

#include <fmt/core.h>

#include "tools/command/conform/report.hpp"
#include "tools/command/markup.hpp"

namespace tenon::tools {
namespace {

using conform::Result;

/// The element inside a record's testcase, or none for a pass.
std::string_view element_of(const Record& record) {
  if (record.is_failure()) {
    return record.finding.result == Result::Failed ? "failure" : "error";
  }
  return record.finding.result == Result::Passed ? "" : "skipped";
}

std::string content_of(const Record& record) {
  const conform::Finding& finding = record.finding;
  if (record.is_failure()) {
    return fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", element_of(record),
                       escaped(finding.fault), escaped(finding.detail),
                       escaped(failure_text(record)));
  }
  if (finding.result == Result::Passed) {
    return record.is_unexpected_pass() ? "<system-out>passed though expected to fail</system-out>"
                                       : "";
  }
  return fmt::format(R"(<skipped message="{}{}{}"/>)",
                     record.is_expected_failure() ? "failed as expected" : name_of(finding.result),
                     finding.detail.empty() ? "" : ": ", escaped(finding.detail));
}

}  // namespace

std::string Report::junit() const {
  std::vector<Record> records = findings.records;
  // Otherwise a run that failed would look green to whatever reads only this file.
  for (const std::string& shortfall : shortfalls) {
    records.push_back({.entry = {.name = "coverage", .check = "coverage"},
                       .finding = {Result::Failed, "coverage", shortfall},
                       .command = repeating_command(findings.settings, "")});
  }
  const std::string plugin = escaped(findings.plugin_name());
  std::string cases;
  std::map<std::string_view, size_t> counts;
  for (const Record& record : records) {
    ++counts[element_of(record)];
    cases += fmt::format(
        "<testcase classname=\"{}.{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n", plugin,
        record.entry.check, escaped(record.entry.name), record.seconds, content_of(record));
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "<testsuite name=\"tenon conform {}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
      "skipped=\"{}\" time=\"{:.3f}\">\n{}<system-out>{}</system-out>\n</testsuite>\n"
      "</testsuites>\n",
      plugin, records.size(), counts["failure"], counts["error"], counts["skipped"],
      findings.seconds, cases, escaped(setting_text() + verdict_text()));
}

}  // namespace tenon::tools
