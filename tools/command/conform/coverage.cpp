#include "tools/command/conform/coverage.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace tenon::tools {
namespace {

std::vector<std::string> headings(const char* first) {
  std::vector<std::string> all{first, ">all"};
  for (const std::string_view type_class : conform::kTypeClasses) {
    std::string& heading = all.emplace_back(fmt::format(">{}", type_class));
    std::ranges::replace(heading, '_', ' ');
  }
  return all;
}

std::string cell(const Tally& tally) {
  return tally.offered() == 0 ? "-" : fmt::format("{}/{}", tally.taken(), tally.offered());
}

Json share_json(const Tally& tally) {
  return Json::object({{"cases", tally.offered()},
                       {"taken", tally.taken()},
                       {"percent", tally.offered() == 0 ? Json() : Json(tally.percent_taken())}});
}

}  // namespace

std::string percent_text(const Tally& tally) {
  return fmt::format("{:.1f}%", std::floor(tally.percent_taken() * 10 + 1e-9) / 10);
}

void Coverage::Group::add(const Record& record) {
  all.add(record);
  by_type[record.entry.type_class].add(record);
  if (record.finding.result == conform::Result::Declined) {
    ++reasons[record.finding.detail];
  }
}

Coverage::Reasons Coverage::Group::commonest(size_t most) const {
  Reasons sorted(reasons.begin(), reasons.end());
  std::ranges::stable_sort(sorted, std::greater(), &Reasons::value_type::second);
  sorted.resize(std::min(sorted.size(), most));
  return sorted;
}

std::vector<std::string> Coverage::Group::row(std::string_view name) const {
  std::vector<std::string> cells{std::string(name), all.offered() == 0 ? "-" : percent_text(all)};
  for (const std::string_view type_class : conform::kTypeClasses) {
    cells.push_back(by_type.contains(type_class) ? cell(by_type.at(type_class)) : "-");
  }
  return cells;
}

Json Coverage::Group::json(std::string_view name, size_t most_reasons) const {
  Json types = Json::object({});
  for (const auto& [type_class, tally] : by_type) {
    types = types.with({{std::string(type_class).c_str(), share_json(tally)}});
  }
  std::vector<Json> listed;
  for (const auto& [reason, cases] : commonest(most_reasons)) {
    listed.push_back(Json::object({{"reason", reason}, {"cases", cases}}));
  }
  const Json json =
      share_json(all).with({{"name", std::string(name)}, {"types", types}, {"reasons", listed}});
  return family.empty() ? json : json.with({{"family", std::string(family)}});
}

Coverage::Coverage(std::span<const Record> records) {
  const auto is_results = [](const Record& record) {
    return record.entry.check == conform::kResultsCheck;
  };
  const bool has_results = std::ranges::any_of(records, is_results);
  for (const Record& record : records) {
    const conform::Entry& entry = record.entry;
    if (entry.family.empty() || (has_results && !is_results(record))) {
      continue;
    }
    overall_.add(record);
    families_[entry.family].add(record);
    if (entry.family != "graphs") {
      operators_[entry.subject].add(record);
      operators_[entry.subject].family = entry.family;
    }
  }
}

Table Coverage::by_family() const {
  Table table(headings("taken of"));
  for (const std::string_view family : conform::kFamilies) {
    if (families_.contains(family)) {
      table.add(families_.at(family).row(family));
    }
  }
  table.add(overall_.row("all"));
  return table;
}

Table Coverage::by_operator() const {
  std::vector<std::string> columns = headings("operator");
  columns.emplace_back("commonest reason to decline");
  Table table(columns);
  for (const auto& [name, group] : operators_) {
    std::vector<std::string> cells = group.row(name);
    for (const auto& [reason, cases] : group.commonest(1)) {
      cells.push_back(reason);
    }
    table.add(cells);
  }
  return table;
}

Table Coverage::commonest_reasons(size_t most) const {
  Table table({">declined", "reason"});
  for (const auto& [reason, cases] : overall_.commonest(most)) {
    table.add({std::to_string(cases), reason});
  }
  return table;
}

Json Coverage::json() const {
  const auto list = [](const std::map<std::string_view, Group>& groups) {
    std::vector<Json> items;
    items.reserve(groups.size());
    for (const auto& [name, group] : groups) {
      items.push_back(group.json(name, 3));
    }
    return items;
  };
  return overall_.json("all", 20).with(
      {{"families", list(families_)}, {"operators", list(operators_)}});
}

}  // namespace tenon::tools
