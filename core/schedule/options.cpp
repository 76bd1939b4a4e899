#include "schedule/options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include <tenon/sdk/operators.hpp>

#include "graph/errors.hpp"
#include "passes/simplify.hpp"

namespace tenon::core {
namespace {

uint32_t parse_count(std::string_view key, std::string_view value) {
  uint32_t count = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), count);
  if (error != std::errc() || end != value.data() + value.size()) {
    throw invalid("the option {} is \"{}\", but must be a whole number, 0 or more", key, value);
  }
  return count;
}

uint64_t parse_bytes(std::string_view key, std::string_view value) {
  constexpr std::string_view kUnits = "KMG";
  const size_t unit = value.empty() ? std::string_view::npos : kUnits.find(value.back());
  const bool has_unit = unit != std::string_view::npos;
  const size_t shift = has_unit ? 10 * (unit + 1) : 0;
  const std::string digits(value.substr(0, value.size() - (has_unit ? 1 : 0)));
  const char* last = digits.data() + digits.size();
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(digits.data(), last, count);
  if (error != std::errc() || end != last || count == 0 || count > UINT64_MAX >> shift) {
    throw invalid("the option {} is \"{}\", but must be a size above 0, such as 4096, 64M or 1G",
                  key, value);
  }
  return count << shift;
}

/// Digits and a point, whatever the locale. libc++ has no from_chars for floats.
double parse_seconds(std::string_view key, std::string_view value) {
  std::string digits(value);
  const size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  const char* last = digits.data() + digits.size();
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(digits.data(), last, count);
  if (error != std::errc() || end != last || count == 0) {
    throw invalid("the option {} is \"{}\", but must be seconds above 0, such as 60 or 0.5", key,
                  value);
  }
  return static_cast<double>(count) / std::pow(10.0, static_cast<double>(digits.size() - point));
}

/// So that it names the same `thing` if the app changes its working directory.
std::string parse_path(std::string_view key, std::string_view value, const char* thing) {
  if (value.empty()) {
    throw invalid("the option {} is empty, but must name a {}", key, thing);
  }
  return std::filesystem::absolute(value).string();
}

size_t parse_choice(std::string_view key, std::string_view value,
                    const std::vector<std::string_view>& choices) {
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    throw invalid("the option {} is \"{}\", but must be one of {}", key, value,
                  join(choices, ", "));
  }
  return static_cast<size_t>(found - choices.begin());
}

std::vector<std::string> parse_list(std::string_view key, std::string_view value) {
  std::vector<std::string> items;
  for (std::string_view list = value; !list.empty();) {
    std::string& item = items.emplace_back(take_until(list, ','));
    std::erase(item, ' ');
  }
  if (items.empty() || std::ranges::count(items, "") != 0) {
    throw invalid("the option {} is \"{}\", but must be names with commas between", key, value);
  }
  return items;
}

std::vector<std::string> parse_backends(std::string_view key, std::string_view value) {
  std::vector<std::string> names = parse_list(key, value);
  if (std::count(names.begin() + 1, names.end(), "auto") != 0) {
    throw invalid("the option {} is \"{}\", but auto must come first, as in auto,gpu,cpu", key,
                  value);
  }
  return names;
}

void disable(std::set<std::string, std::less<>>& disabled, std::string_view value) {
  std::vector<std::string_view> choices = pass_names();
  choices.insert(choices.end(), {"fusion", "compiled", "all"});
  for (const std::string& name : parse_list("disable", value)) {
    parse_choice("disable", name, choices);
    disabled.insert(name);
    if (name == "all") {
      for (const std::string_view choice : choices) {
        disabled.emplace(choice);
      }
    }
  }
}

}  // namespace

void Options::set(std::string_view key, std::string_view value) {
  if (key == "backend") {
    backends = parse_backends(key, value);
  } else if (key == "measure") {
    measures = parse_choice(key, value, {"false", "true"}) == 1;
  } else if (key == "device") {
    device = parse_count(key, value);
  } else if (key == "strict") {
    strict = parse_choice(key, value, {"false", "true"}) == 1;
  } else if (key == "exclude") {
    const std::vector<std::string> names = parse_list(key, value);
    excluded_plugins.insert(names.begin(), names.end());
  } else if (key == "isolate") {
    const size_t choice = parse_choice(key, value, {"false", "true", "auto"});
    isolation.is_enabled = choice == 1;
    isolation.is_on_request = choice != 0;
  } else if (key == "new_sizes") {
    compiles_new_sizes = parse_choice(key, value, {"fallback", "compile"}) == 1;
  } else if (key == "isolate_timeout") {
    isolation.timeout_s = parse_seconds(key, value);
  } else if (key == "helper_path") {
    isolation.helper = parse_path(key, value, "program");
  } else if (key == "precision") {
    precision = static_cast<Precision>(parse_choice(key, value, {"auto", "fp32", "fp16"}));
  } else if (key == "threads") {
    threads = parse_count(key, value);
  } else if (key == "memory_limit") {
    memory_limit = parse_bytes(key, value);
  } else if (key == "power") {
    power = static_cast<PowerMode>(
        parse_choice(key, value, {kPowerModeNames.begin(), kPowerModeNames.end()}));
  } else if (key == "plugin_dir") {
    if (std::error_code error; !std::filesystem::is_directory(value, error)) {
      throw invalid("the plugin folder \"{}\" does not exist", value);
    }
    plugin_folders.emplace_back(value);
  } else if (key == "cache") {
    cache.is_enabled = parse_choice(key, value, {"false", "true"}) == 1;
    if (cache.folder.empty()) {
      cache.folder = default_cache_folder();
    }
  } else if (key == "cache_dir") {
    cache.folder = parse_path(key, value, "folder");
  } else if (key == "cache_limit") {
    cache.limit_bytes = parse_bytes(key, value);
  } else if (key == "disable") {
    disable(disabled, value);
  } else if (key == "params") {
    params = value;
  } else if (key == "target") {
    target = value;
  } else if (key == "watch") {
    watched.emplace_back(value);
  } else if (const size_t dot = key.find('.'); dot != std::string_view::npos) {
    settings[std::string(key.substr(0, dot))][std::string(key.substr(dot + 1))] = value;
  } else {
    throw invalid("there is no option \"{}\"; a plugin's option is written PLUGIN.KEY", key);
  }
}

}  // namespace tenon::core
