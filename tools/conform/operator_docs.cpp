// Writes docs/operators.md from operators.def and from what the built plugins accept.
//
//   tenon_operator_docs write|check OPERATORS_DEF OPERATORS_MD
//
// The column of a plugin that cannot run on this machine is kept as the file has it. So is the
// page's last part, whose long definitions would rebuild everything if operators.def held them.
#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "generator.hpp"
#include "graph/errors.hpp"
#include "proposal.hpp"
#include "subject.hpp"

namespace tenon::conform {
namespace {

constexpr auto kMeanings = std::to_array<std::string_view>({
#define TENON_OPERATOR(code, constant, name, rule, types, inputs, outputs, attributes, meaning) \
  meaning,
#include <tenon/operators.def>
#undef TENON_OPERATOR
});

constexpr std::string_view kIntroduction = R"(# Operators

Importers lower every model to these operators, and plugins implement them. The tables declare each
one, and [Exact meanings](#exact-meanings) settles its edge cases. All before that section is
generated from the SDK's `tenon/operators.def` and the plugins' own answers, by
`cmake --build build --target operator_docs` in Tenon's source tree.

## Types that each plugin takes

A cell lists the types of the operator's `T` for which the plugin takes some node, whole or
decomposed. It may still decline a particular node; `tenon explain` gives the reason.

)";

constexpr std::string_view kNotation = R"(
## Notation

An operand is `name:type`, where `?` marks an optional one and `+` one or more. A type variable
stands for `float` (float16, bfloat16, float32, float64), `integer` (signed or unsigned, 8 to 64
bits), `number` (both), `bits` (integer or bool), `any`, or one of a list. An attribute is
`name:kind`, where a kind may be a list of choices.

)";

constexpr std::string_view kKeptPart = "\n## Exact meanings\n";

/// By plugin, then by operator.
using Support = std::map<std::string, std::map<std::string, std::string>>;

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

bool is_run_by_the_core(const OperatorDeclaration& declaration) {
  return declaration.shape_rule == "control" || declaration.shape_rule == "sizes";
}

std::vector<std::string> cells_of(std::string_view row) {
  std::vector<std::string> cells;
  take_until(row, '|');
  while (!row.empty()) {
    const std::string_view cell = take_until(row, '|');
    cells.emplace_back(cell.size() < 2 ? "" : cell.substr(1, cell.size() - 2));
  }
  return cells;
}

/// The first table of an earlier version of the page.
Support read_support(std::string_view page) {
  page.remove_prefix(std::min(page.find("| Operator |"), page.size()));
  const std::vector<std::string> plugins = cells_of(take_until(page, '\n'));
  take_until(page, '\n');
  Support support;
  while (page.starts_with('|')) {
    const std::vector<std::string> cells = cells_of(take_until(page, '\n'));
    for (size_t i = 1; i < std::min(cells.size(), plugins.size()); ++i) {
      support[plugins[i]][cells[0]] = cells[i];
    }
  }
  return support;
}

/// Whether a plugin runs any of several drawn nodes by itself.
bool takes_some(core::Evaluator& reference, const std::string& plugin, Op op, DType dtype) {
  // The more attributes there are, the rarer the draws with the usual ones.
  const uint64_t attributes = core::signature_of(op).attributes.size();
  const uint64_t draws = 16 + 4 * attributes * attributes;
  const Subject subject{{{"backend", plugin},
                         {"strict", "true"},
                         {"disable", "all"},
                         {"threads", "1"},
                         {"cache", "true"}}};
  for (uint64_t seed = 0; seed < draws; ++seed) {
    const Case drawn = draw_node(reference, op, seed, dtype);
    try {
      std::vector<Step> steps;
      Runner(drawn.graph, subject).run(drawn.runs.front(), &steps);
      if (!steps.empty()) {
        return true;
      }
    } catch (const Error& error) {
      if (error.status() != TENON_UNSUPPORTED) {
        throw core::in_context(drawn.name, error);
      }
    }
  }
  return false;
}

std::string types_taken(core::Evaluator& reference, const std::string& plugin, Op op) {
  std::vector<std::string_view> taken;
  std::vector<std::string_view> left;
  for (const DType dtype : main_dtypes(op)) {
    (takes_some(reference, plugin, op, dtype) ? taken : left).push_back(name_of(dtype));
  }
  if (taken.empty()) {
    return "none";
  }
  if (left.empty()) {
    return "all";
  }
  return left.size() == 1 && taken.size() > 1 ? "all but " + std::string(left.front())
                                              : core::join(taken, ", ");
}

std::string support_table(Support support) {
  const auto reference = open_reference();
  for (const std::string& plugin : usable_plugins()) {
    for (const OperatorDeclaration& declaration : kOperators) {
      if (!is_run_by_the_core(declaration)) {
        support[plugin][std::string(declaration.name)] =
            types_taken(*reference, plugin, declaration.op);
      }
    }
  }
  std::string table = "| Operator |";
  for (const auto& column : support) {
    table += " " + column.first + " |";
  }
  table += "\n|---|" + core::join(support, "", [](const auto&) { return "---|"; }) + "\n";
  for (const OperatorDeclaration& declaration : kOperators) {
    if (is_run_by_the_core(declaration)) {
      continue;
    }
    table += fmt::format("| {} |", declaration.name);
    for (auto& column : support) {
      table += " " + column.second[std::string(declaration.name)] + " |";
    }
    table += "\n";
  }
  return table;
}

/// The lines of the comment that ends `text`, from `start` on.
std::string comment_from(std::string_view text, size_t start) {
  const std::string comment(text.substr(start, text.find(" */", start) - start));
  return replace_all(replace_all(comment, "\n * ", "\n"), "*", "\\*");
}

/// A comment just above a declaration begins a section, whose title is its first sentence.
std::string section_before(std::string_view definitions, Op op) {
  const size_t at =
      definitions.find(fmt::format("\nTENON_OPERATOR({},", static_cast<tenon_op>(op)));
  if (!definitions.substr(0, at).ends_with("*/")) {
    return "";
  }
  const std::string comment = comment_from(definitions, definitions.rfind("/* ", at) + 3);
  std::string_view rest = comment;
  const std::string_view title = take_until(rest, '.');
  return fmt::format(
      "\n## {}\n\n{}{}| Operator | Operands | Attributes | Meaning |\n|---|---|---|---|\n", title,
      rest.empty() ? rest : rest.substr(1), rest.empty() ? "" : "\n\n");
}

std::string code_list(std::string_view list) {
  return list.empty() ? "" : "`" + replace_all(std::string(list), " ", "` `") + "`";
}

std::string row_of(const OperatorDeclaration& declaration, std::string_view meaning) {
  std::string operands = code_list(declaration.inputs);
  if (!declaration.outputs.empty()) {
    operands += (operands.empty() ? "→ " : " → ") + code_list(declaration.outputs);
  }
  if (!declaration.types.empty()) {
    operands += ", with " + code_list(declaration.types);
  }
  const std::array cells{std::string(declaration.name), operands, code_list(declaration.attributes),
                         replace_all(std::string(meaning), "*", "\\*")};
  const auto escape = [](const std::string& cell) { return replace_all(cell, "|", "\\|"); };
  return "| " + core::join(cells, " | ", escape) + " |\n";
}

std::string make_page(std::string_view definitions, std::string_view earlier_page) {
  const size_t kept = earlier_page.find(kKeptPart);
  if (kept == std::string_view::npos) {
    throw core::invalid("the page has lost its section \"Exact meanings\"; restore it from git");
  }
  std::string page(kIntroduction);
  page += support_table(read_support(earlier_page));
  page += kNotation;
  page += comment_from(definitions, definitions.find("Throughout:")) + "\n";
  for (size_t i = 0; i < kMeanings.size(); ++i) {
    page += section_before(definitions, kOperators[i].op) + row_of(kOperators[i], kMeanings[i]);
  }
  return page.append(earlier_page.substr(kept));
}

void check_page(std::string_view page, std::string_view wanted, const std::string& path) {
  while (!page.empty() || !wanted.empty()) {
    const std::string_view line = take_until(page, '\n');
    const std::string_view wanted_line = take_until(wanted, '\n');
    if (line != wanted_line) {
      throw core::invalid(
          "{} is out of date; build the target operator_docs. It has\n{}\nin place of\n{}", path,
          line, wanted_line);
    }
  }
}

void update(bool only_checks, const std::string& definitions_path, const std::string& page_path) {
  const std::string definitions = read_file(definitions_path);
  if (definitions.find("Throughout:") == std::string::npos) {
    throw core::invalid("{} is missing, or is not operators.def", definitions_path);
  }
  const std::string earlier = read_file(page_path);
  const std::string page = make_page(definitions, earlier);
  if (only_checks) {
    check_page(earlier, page, page_path);
  } else if (!(std::ofstream(page_path, std::ios::binary) << page << std::flush)) {
    throw core::invalid("cannot write {}", page_path);
  }
}

}  // namespace
}  // namespace tenon::conform

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() != 3 || (arguments[0] != "write" && arguments[0] != "check")) {
    std::fputs("usage: tenon_operator_docs write|check OPERATORS_DEF OPERATORS_MD\n", stderr);
    return 2;
  }
  const tenon_status status = tenon::catch_errors(
      [&] { tenon::conform::update(arguments[0] == "check", arguments[1], arguments[2]); },
      [](const char* message) { std::fprintf(stderr, "%s\n", message); });
  return status == TENON_OK ? 0 : 1;
}
