// Tensor arrays, which exist only while the graph is built.
#include <array>
#include <utility>

#include "formats/axes.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// The input I, which must come before `end`.
size_t place_in(Call& call, const Vars& array, size_t end) {
  const int64_t given = fixed(call.size("I", {}), "a place in a tensor array");
  const int64_t place = given < 0 ? given + std::ssize(array) : given;
  if (place < 0 || std::cmp_greater_equal(place, end)) {
    throw invalid("there is no place {} in a tensor array of {}", given, array.size());
  }
  return static_cast<size_t>(place);
}

Results create(Call& call) {
  call.allow({"dtype"});
  return Item::of_array({});
}

/// ProgramDesc has the array only as its output.
Results write(Call& call) {
  const Names& target = call.operation().output("Out");
  const Item* before = target.empty() ? nullptr : call.scope().written(target.front());
  Vars array = call.has("Array")   ? call.item("Array").as_array()
               : before != nullptr ? before->as_array()
                                   : Vars();
  const size_t place = place_in(call, array, array.size() + 1);
  array.resize(std::max(array.size(), place + 1));
  array[place] = call.input();
  return Item::of_array(std::move(array));
}

Results read(Call& call) {
  const Vars array = call.item("X").as_array();
  return array[place_in(call, array, array.size())];
}

Results length(Call& call) {
  return integer_list(call.builder(), Extents{std::ssize(call.item("X").as_array())});
}

Results join(Call& call) {
  const Vars array = call.item("X").as_array();
  const int64_t axis = call.integer("axis", 0);
  return call.flag("use_stack") ? stack(array, axis) : concat(array, axis);
}

constexpr auto kArrayRules = std::to_array<Rule>({
    {"create_array", create},
    {"lod_array_length", length},
    {"read_from_array", read},
    {"tensor_array_to_tensor", join},
    {"write_to_array", write},
});

}  // namespace

Rules array_rules() {
  return kArrayRules;
}

}  // namespace tenon::core::paddle
