#include "tools/quantize/encodings.hpp"

#include <algorithm>

namespace tenon::quantize {
namespace {

/// Disjoint sets of values that share a range.
class Groups {
 public:
  explicit Groups(const std::map<ValueId, Range>& ranges) {
    for (const auto& [value, range] : ranges) {
      groups_[value] = {value, range, range.width()};
    }
  }

  Range range(ValueId value) { return leader_of(value).range; }

  void follow(ValueId value, ValueId source) { groups_.at(value).leader = source; }

  void concatenate(ValueId result, std::span<const ValueId> parts) {
    Group& joined = groups_.at(result);
    joined.range = {};
    for (const ValueId part : parts) {
      joined.range = hull(joined.range, range(part));
    }
    joined.narrowest = joined.range.width();
    for (const ValueId part : parts) {
      if (Group& group = leader_of(part); 2 * group.narrowest >= joined.range.width()) {
        joined.narrowest = std::min(joined.narrowest, group.narrowest);
        group.leader = result;
      }
    }
  }

 private:
  struct Group {
    ValueId leader;
    Range range;
    double narrowest;  ///< Of its members' own ranges, so that nested Concats cannot add up losses.
  };

  Group& leader_of(ValueId value) {
    while (groups_.at(value).leader != value) {
      value = groups_.at(value).leader;
    }
    return groups_.at(value);
  }

  std::map<ValueId, Group> groups_;
};

}  // namespace

Encodings choose_encodings(std::span<const Unit> units, const Assignment& assignment,
                           const std::map<ValueId, Range>& ranges) {
  Groups groups(ranges);
  for (size_t i = 0; i < units.size(); ++i) {
    if (assignment.is_integer[i] && units[i].role == Role::Movement) {
      groups.follow(units[i].result, units[i].operands[0]);
    } else if (assignment.is_integer[i] && units[i].role == Role::Concat) {
      groups.concatenate(units[i].result, units[i].operands);
    }
  }
  Encodings encodings;
  for (ValueId value = 0; value < assignment.storage.size(); ++value) {
    if (assignment.storage[value] != Storage::Float) {
      encodings[value] = encoding_of(groups.range(value));
    }
  }
  return encodings;
}

}  // namespace tenon::quantize
