#include "tools/command/option_values.hpp"

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdlib>
#include <optional>
#include <string>

#include <fmt/core.h>

namespace tenon::tools {
namespace {

template <std::integral T>
std::optional<T> parse_whole(std::string_view text) {
  while (text.starts_with(' ')) {
    text.remove_prefix(1);
  }
  T value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_whole = error == std::errc{} && stop == text.data() + text.size();
  return is_whole ? std::optional(value) : std::nullopt;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

/// NaN unless the text is a finite decimal number. The NDK's from_chars reads only integers, and
/// strtod expects a point because this program never sets a locale.
double parse_decimal(std::string_view text) {
  const std::string digits(text);
  char* stop = nullptr;
  const double value = std::strtod(digits.c_str(), &stop);
  const bool is_decimal = digits.find_first_not_of(" +-.0123456789eE") == std::string::npos;
  return is_decimal && !digits.empty() && *stop == '\0' && std::isfinite(value) ? value : NAN;
}

/// NaN if the text is no number.
double parse_fraction(std::string_view text) {
  const size_t slash = text.find('/');
  const double numerator = parse_decimal(text.substr(0, slash));
  if (slash == std::string_view::npos) {
    return numerator;
  }
  return numerator / parse_decimal(text.substr(slash + 1));
}

}  // namespace

void OptionValue::refuse(std::string_view expected) const {
  throw UsageError(fmt::format("{} takes {}, not \"{}\"", option, expected, text));
}

std::string OptionValue::name(std::string_view expected) const {
  if (text.empty()) {
    refuse(expected);
  }
  return text;
}

std::vector<std::string> OptionValue::list(std::string_view expected) const {
  std::vector<std::string> items;
  for (const std::string_view part : split(text, ", ")) {
    if (!part.empty()) {
      items.emplace_back(part);
    }
  }
  if (items.empty()) {
    refuse(expected);
  }
  return items;
}

std::pair<uint32_t, uint32_t> OptionValue::shard() const {
  const std::vector<std::string_view> parts = split(text, "/");
  const uint32_t part = parse_whole<uint32_t>(parts.front()).value_or(0);
  const uint32_t whole = parse_whole<uint32_t>(parts.back()).value_or(0);
  if (parts.size() != 2 || part == 0 || part > whole) {
    refuse("K/N with K from 1 to N, such as 1/4");
  }
  return {part, whole};
}

uint32_t OptionValue::integer(uint32_t least, uint32_t most) const {
  const std::optional<uint32_t> value = parse_whole<uint32_t>(text);
  if (!value || *value < least || *value > most) {
    refuse(fmt::format("a whole number from {} to {}", least, most));
  }
  return *value;
}

std::string OptionValue::size() const {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string unit = text.substr(digits);
  if (text.find_first_not_of('0') >= digits ||
      !(unit.empty() || unit == "K" || unit == "M" || unit == "G")) {
    refuse("a size above 0, such as 4096, 512M or 2G");
  }
  return text;
}

double OptionValue::number(double least, double most, std::string_view expected) const {
  const double value = parse_fraction(text);
  if (std::isnan(value) || value < least || value > most) {
    refuse(expected);
  }
  return value;
}

std::vector<double> OptionValue::channel_numbers(bool positive) const {
  std::vector<double> values;
  bool are_valid = true;
  for (const std::string_view part : split(text, ",")) {
    const double value = values.emplace_back(parse_fraction(part));
    are_valid = are_valid && std::isfinite(value) && (value > 0 || !positive);
  }
  if (!are_valid || (values.size() != 1 && values.size() != 3)) {
    refuse(fmt::format("one {}number or three, such as 0.5,0.5,0.5", positive ? "positive " : ""));
  }
  return values;
}

NamedShape OptionValue::shape() const {
  NamedShape result;
  std::string_view extents = text;
  if (const size_t equals = text.rfind('='); equals != std::string::npos) {
    result.name = text.substr(0, equals);
    extents.remove_prefix(equals + 1);
    if (extents.empty()) {
      return result;
    }
  }
  for (const std::string_view part : split(extents, ",x")) {
    if (result.shape.emplace_back(parse_whole<int64_t>(part).value_or(-1)) < 0) {
      refuse("an input's name and all its extents, such as image=1,3,224,224");
    }
  }
  return result;
}

std::pair<std::string, std::string> OptionValue::plugin_option() const {
  const size_t equals = text.find('=');
  const size_t dot = text.find('.');
  if (equals == std::string::npos || dot == 0 || dot > equals || dot + 1 == equals) {
    refuse("PLUGIN.KEY=VALUE (`tenon plugins` lists the keys)");
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace tenon::tools
