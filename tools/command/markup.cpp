#include "tools/command/markup.hpp"

#include <fmt/core.h>

#include "tools/command/console.hpp"

namespace tenon::tools {
namespace {

constexpr const char* kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 1100px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h1 { font-size: 22px; }
h2 { font-size: 17px; margin-top: 1.8em; border-bottom: 1px solid #d5dae1; }
.lines { white-space: pre-wrap; }
.table { overflow-x: auto; margin: 1em 0; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 10px; text-align: left; vertical-align: top; white-space: pre; }
th, tr:nth-child(odd) { background: #f2f4f7; }
td:last-child { white-space: pre-wrap; min-width: 12em; }
.number { text-align: right; }
summary { cursor: pointer; margin: 0.6em 0; }
)";

}  // namespace

std::string escaped(std::string_view text) {
  std::string markup;
  for (const char letter : printable(text)) {
    if (std::string_view("<>&\"'").find(letter) != std::string_view::npos) {
      markup += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      markup += letter;
    }
    // XML has no way to write U+FFFE and U+FFFF.
    if (markup.ends_with("\xef\xbf\xbe") || markup.ends_with("\xef\xbf\xbf")) {
      markup.back() = '\xbd';
    }
  }
  return markup;
}

std::string page_head(std::string_view title, std::string_view style) {
  return fmt::format("{}{}</style>\n<title>{}</title>\n", kHead, style, escaped(title));
}

std::string paragraph(std::string_view text) {
  return fmt::format("<p class='lines'>{}</p>\n", escaped(text));
}

std::string table_html(const Table& table) {
  std::string html = "<div class='table'><table>\n";
  const char* tag = "th";
  for (const std::vector<std::string>& row : table.rows()) {
    html += "<tr>";
    for (size_t column = 0; column < row.size(); ++column) {
      html +=
          fmt::format("<{0}{1}>{2}</{0}>", tag, table.aligns_right(column) ? " class='number'" : "",
                      escaped(row[column]));
    }
    html += "</tr>\n";
    tag = "td";
  }
  return html + "</table></div>\n";
}

std::string folded_table(const char* summary, const Table& table) {
  return fmt::format("<details><summary>{}</summary>\n{}</details>\n", summary, table_html(table));
}

}  // namespace tenon::tools
