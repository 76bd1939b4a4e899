// The two ways in which a case ends early.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <tenon/plugin.h>

namespace tenon::conform::contract {

/// Something that the plugin did wrong. what() has the particulars.
class Fault : public std::runtime_error {
 public:
  Fault(const char* word, const std::string& detail, tenon_status status = TENON_OK)
      : std::runtime_error(detail), word_(word), status_(status) {}

  /// One of the words that docs/conformance.md lists.
  const char* word() const { return word_; }

  /// Other than TENON_OK if a call failed in good form, which a check may have meant it to.
  tenon_status status() const { return status_; }

  Fault within(const std::string& context) const {
    return {word_, context + ": " + what(), status_};
  }

 private:
  const char* word_;
  tenon_status status_;
};

template <typename... Args>
Fault fault(const char* word, fmt::format_string<const Args&...> format, const Args&... args) {
  return {word, fmt::vformat(format, fmt::make_format_args(args...))};
}

/// The plugin has no part in this case. what() says why.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tenon::conform::contract
