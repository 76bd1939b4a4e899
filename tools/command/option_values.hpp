// The text of options' values. Each function throws UsageError with the form that it expects.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/command/settings.hpp"

namespace tenon::tools {

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What was typed for an option.
struct OptionValue {
  std::string option;
  std::string text;

  [[noreturn]] void refuse(std::string_view expected) const;

  /// Any text that is not empty.
  std::string name(std::string_view expected) const;

  /// Items with commas between.
  std::vector<std::string> list(std::string_view expected) const;

  /// K/N, where K is from 1 to N.
  std::pair<uint32_t, uint32_t> shard() const;

  uint32_t integer(uint32_t least, uint32_t most) const;

  /// Bytes above 0, or with K, M or G, as it was typed.
  std::string size() const;

  /// A decimal number, or a fraction such as 1/255.
  double number(double least, double most, std::string_view expected) const;

  /// One number or three, with commas.
  std::vector<double> channel_numbers(bool positive) const;

  /// [NAME=]1,3,224,224, or the same with "x" for commas.
  NamedShape shape() const;

  /// PLUGIN.KEY=VALUE.
  std::pair<std::string, std::string> plugin_option() const;
};

}  // namespace tenon::tools
