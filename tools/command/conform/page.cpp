#include <fmt/core.h>

#include "tools/command/conform/report.hpp"
#include "tools/command/markup.hpp"

namespace tenon::tools {
namespace {

constexpr const char* kStyle = R"(pre { white-space: pre-wrap; font-size: 13px; }
.passed, .failed { padding: 0.6em 1em; border-left: 6px solid; }
.passed { border-color: #009e73; background: #e8f6f1; }
.failed { border-color: #d55e00; background: #fcefe6; }
)";

std::string section(const char* heading, const Findings& findings,
                    bool (Record::*is_listed)() const) {
  std::string html;
  for (const Record& record : findings.records) {
    if ((record.*is_listed)()) {
      html += fmt::format("<details{}><summary>{}: {}</summary><pre>{}</pre></details>\n",
                          html.empty() ? " open" : "", escaped(record.entry.name),
                          escaped(record.finding.fault), escaped(failure_text(record)));
    }
  }
  return html.empty() ? "" : fmt::format("<h2>{}</h2>\n{}", heading, html);
}

}  // namespace

std::string Report::page() const {
  const std::string title = "Conformance of " + findings.plugin_name();
  std::string html = page_head(title, kStyle);
  html +=
      fmt::format("<h1>{}</h1>\n<p class='lines {}'>{}</p>\n<pre>{}</pre>\n", escaped(title),
                  conforms ? "passed" : "failed", escaped(verdict_text()), escaped(setting_text()));
  html += "<h2>Checks</h2>\n" + table_html(by_check(true));
  html += "<h2>Coverage</h2>\n<p>The cases that the plugin took, of those it was offered.</p>\n";
  html += table_html(coverage.by_family()) + folded_table("By operator", coverage.by_operator());
  html += folded_table("The commonest reasons to decline", coverage.commonest_reasons(20));
  html += section("Failures", findings, &Record::is_failure);
  html += section("Expected failures", findings, &Record::is_expected_failure);
  return html + "</html>\n";
}

}  // namespace tenon::tools
