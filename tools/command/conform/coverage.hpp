// How much of what it was offered a plugin took.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/command/conform/findings.hpp"
#include "tools/command/text.hpp"

namespace tenon::tools {

class Coverage {
 public:
  /// Counts the `results` cases, since another check also declines where an optional call is
  /// missing. If none was selected, it counts all.
  explicit Coverage(std::span<const Record> records);

  const Tally& overall() const { return overall_.all; }

  Table by_family() const;
  Table by_operator() const;
  Table commonest_reasons(size_t most) const;
  Json json() const;

 private:
  using Reasons = std::vector<std::pair<std::string, size_t>>;

  struct Group {
    std::string_view family;  ///< Of an operator.
    Tally all;
    std::map<std::string_view, Tally> by_type;
    std::map<std::string, size_t> reasons;

    void add(const Record& record);
    Reasons commonest(size_t most) const;
    std::vector<std::string> row(std::string_view name) const;
    Json json(std::string_view name, size_t most_reasons) const;
  };

  Group overall_;
  std::map<std::string_view, Group> families_;
  std::map<std::string_view, Group> operators_;
};

/// Rounded down, so that 100% means all and the figure can serve as a floor.
std::string percent_text(const Tally& tally);

}  // namespace tenon::tools
