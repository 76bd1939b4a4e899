#include "tools/command/conform/findings.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/core.h>

#include "tools/command/text.hpp"

namespace tenon::tools {
namespace {

using conform::Result;

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,:/@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    return text;
  }
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? "'\\''" : std::string(1, letter);
  }
  return word + "'";
}

}  // namespace

bool Record::went_wrong() const {
  return finding.result == Result::Failed || finding.result == Result::Crashed ||
         finding.result == Result::Error;
}

bool Record::is_failure() const {
  return went_wrong() && (expectation == 0 || finding.result == Result::Error);
}

bool Record::is_unexpected_pass() const {
  return expectation != 0 && finding.result == Result::Passed;
}

void Tally::add(const Record& record) {
  const std::array counters{&not_run, &passed, &failed, &declined, &crashed, &errors};
  ++(record.is_expected_failure() ? expected_failures
                                  : *counters.at(static_cast<size_t>(record.finding.result)));
}

double Tally::percent_taken() const {
  return offered() == 0 ? 0 : 100 * static_cast<double>(taken()) / static_cast<double>(offered());
}

Tally Findings::tally() const {
  Tally tally;
  for (const Record& record : records) {
    tally.add(record);
  }
  return tally;
}

std::string Findings::plugin_name() const {
  const std::string name = identity["name"].text();
  return name.empty() ? settings.conform.plugin : name;
}

std::string_view name_of(Result result) {
  constexpr std::array kNames{"not_run", "passed", "failed", "declined", "crashed", "error"};
  return kNames.at(static_cast<size_t>(result));
}

std::string repeating_command(const Settings& settings, const std::string& name) {
  const ConformSettings& conform = settings.conform;
  const Placement& placement = settings.placement;
  std::vector<std::string> words{shell_word(settings.program), "conform",
                                 shell_word(conform.plugin)};
  const auto add = [&](bool is_given, const char* option, const std::string& value) {
    if (is_given) {
      words.emplace_back(value.empty() ? option : option + (" " + shell_word(value)));
    }
  };
  for (const std::string& folder : placement.plugin_dirs) {
    add(true, "--plugin-dir", folder);
  }
  for (const auto& [key, value] : placement.plugin_options) {
    add(true, "-O", fmt::format("{}={}", key, value));
  }
  add(placement.device != 0, "--device", std::to_string(placement.device));
  add(placement.precision != "auto", "--precision", placement.precision);
  add(settings.target.has_value(), "--target", settings.target.value_or(""));
  add(placement.cache_dir.has_value(), "--cache-dir", placement.cache_dir.value_or(""));
  add(!placement.uses_cache, "--no-cache", "");
  add(conform.timeout_s != ConformSettings().timeout_s, "--timeout",
      fmt::format("{}", conform.timeout_s));
  add(conform.seed != 0, "--seed", std::to_string(conform.seed));
  const bool is_whole = name.empty();
  add(is_whole && conform.is_quick, "--quick", "");
  add(is_whole && conform.shards > 1, "--shard",
      fmt::format("{}/{}", conform.shard, conform.shards));
  add(!is_whole || !conform.filters.empty(), "--filter",
      is_whole ? join(conform.filters, ",") : name);
  return join(words, " ");
}

}  // namespace tenon::tools
