// Operators that read a shape, or change it and leave the elements in order.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/axes.hpp"
#include "formats/movement.hpp"
#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Results identity(Call& call) {
  return call.item(0);
}

Results shape(Call& call) {
  const Shape extents = call.input(0).shape();
  const auto rank = std::ssize(extents);
  const auto place = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = place(call.integer("start", 0));
  const int64_t end = std::max(start, place(call.integer("end", rank)));
  Builder& builder = call.builder();
  return Var(builder,
             builder.sizes({extents.begin() + start, extents.begin() + end}, {end - start}));
}

Results size(Call& call) {
  return Var(call.builder(), call.builder().sizes({call.input(0).count()}, {}));
}

Results reshape(Call& call) {
  const Var x = call.input(0);
  const bool zero_copies = !call.flag("allowzero");
  std::optional<Shape> target = call.list("shape", 1);
  if (!target) {
    throw invalid("the shape is missing");
  }
  return reshape_to(x, std::move(*target), zero_copies);
}

Results flatten(Call& call) {
  const Var x = call.input(0);
  const Shape extents = x.shape();
  const int64_t given = call.integer("axis", 1);
  const size_t axis = given == std::ssize(extents) ? extents.size() : x.axis(given);
  return x.reshape(
      {product(std::span(extents).first(axis)), product(std::span(extents).subspan(axis))});
}

Results squeeze(Call& call) {
  const Var x = call.input(0);
  const Shape extents = x.shape();
  const Dims axes = normalize_axes(call.list("axes", 1).value_or(Dims()), extents.size());
  for (const Dim& axis : axes) {
    if (equal(entry_at(extents, axis), 1) == 0) {
      throw invalid("cannot remove axis {} of {}", axis.to_string(), to_string(extents));
    }
  }
  if (axes.empty()) {
    return squeeze_all(x);
  }
  return guard_axes(x, axes, x.rank()).reshape(remove_axes(extents, axes));
}

Results unsqueeze(Call& call) {
  const Var x = call.input(0);
  const std::optional<Dims> axes = call.list("axes", 1);
  if (!axes || axes->size() > TENON_MAX_RANK) {
    throw invalid("the axes are missing, or are more than {}", TENON_MAX_RANK);
  }
  const size_t rank = x.rank() + axes->size();
  const Dims places = normalize_axes(*axes, rank);
  return guard_axes(x, places, rank).reshape(insert_axes(x.shape(), places));
}

constexpr auto kShapeRules = std::to_array<Rule>({
    {"Flatten", flatten},
    {"Identity", identity},
    {"Reshape", reshape},
    {"Shape", shape},
    {"Size", size},
    {"Squeeze", squeeze},
    {"Unsqueeze", unsqueeze},
});

}  // namespace

Rules shape_rules() {
  return kShapeRules;
}

}  // namespace tenon::core::onnx
