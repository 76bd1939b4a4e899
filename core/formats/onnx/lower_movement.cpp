// Operators that rearrange elements in ways that do not depend on them.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/axes.hpp"
#include "formats/movement.hpp"
#include "formats/onnx/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Results transpose(Call& call) {
  const Var x = call.input(0);
  Extents permutation = call.integers("perm");
  if (permutation.empty()) {
    permutation = axis_range(0, x.rank());
    std::ranges::reverse(permutation);
  }
  for (int64_t& axis : permutation) {
    axis = static_cast<int64_t>(x.axis(axis));
  }
  return x.transpose(permutation);
}

Results concatenate(Call& call) {
  const int64_t axis = call.opset() < 4 ? call.integer("axis", 1) : call.integer("axis");
  Vars parts = call.inputs();
  // PyTorch joins an empty list to a tensor of any shape.
  std::erase_if(parts,
                [&](Var part) { return part.shape() == Shape{0} || part.extent(axis) == 0; });
  return concat(parts.empty() ? call.inputs() : parts, axis);
}

Results split(Call& call) {
  const Var x = call.input(0);
  const int64_t axis = call.integer("axis", 0);
  const auto count = std::ssize(call.node().outputs);
  Dims extents = call.list("split", 1).value_or(Dims());
  if (call.integer("num_outputs", count) != count ||
      (!extents.empty() && std::ssize(extents) != count)) {
    throw invalid("the number of parts is not that of its {} outputs", count);
  }
  if (extents.empty()) {
    extents = chunks_of(x.extent(axis), ceil_div(x.extent(axis), count), count);
  }
  return split_into(x, axis, extents);
}

Results slice(Call& call) {
  const Var x = call.input(0);
  const std::optional<Dims> starts = call.list("starts", 1);
  const std::optional<Dims> ends = call.list("ends", 2);
  if (!starts || !ends) {
    throw invalid("the starts or the ends are missing");
  }
  const size_t count = starts->size();
  const Dims axes =
      normalize_axes(call.list("axes", 3).value_or(to_shape(axis_range(0, count))), x.rank());
  return slice_between(x, axes, *starts, *ends,
                       call.has(4) ? call.input(4).integers() : Dims(count, 1));
}

/// Nothing stands for 0, which lets a Conv absorb the padding.
Var pad_value(Call& call, Var x) {
  const Var given = call.opset() < 11 ? x.like(call.real("value", 0)) : call.optional(2);
  if (!given || given.count() == 0) {
    return {};
  }
  const Var value = given.scalar().cast(x.dtype());
  const std::optional<Tensor> known = call.builder().constant_of(value.id());
  return known && known->as_double(0) == 0 ? Var() : value;
}

Results pad(Call& call) {
  const Var x = call.input(0);
  const std::string_view mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Dims pads = call.list("pads", 1).value_or(Dims());
  const Dims axes = call.has(3) ? normalize_axes(call.input(3).integers(), x.rank())
                                : to_shape(axis_range(0, x.rank()));
  if (pads.size() != 2 * axes.size()) {
    throw invalid("there are {} pads for {} axes", pads.size(), axes.size());
  }
  const auto middle = pads.begin() + std::ssize(axes);
  const Dims none(x.rank(), 0);
  const Var fill = pad_value(call, x);
  return pad_or_crop(
      guard_axes(x, axes, x.rank()), place_on_axes(none, axes, {pads.begin(), middle}),
      place_on_axes(none, axes, {middle, pads.end()}), mode, mode == "constant" ? fill : Var());
}

Results center_crop_pad(Call& call) {
  const Var x = call.input(0);
  const Extents listed = call.integers("axes");
  const Dims axes =
      normalize_axes(to_shape(listed.empty() ? axis_range(0, x.rank()) : listed), x.rank());
  const Shape source = x.shape();
  const Shape target = place_on_axes(source, axes, call.input(1).integers());
  Dims before;
  Dims after;
  for (size_t i = 0; i < source.size(); ++i) {
    const Dim growth = target[i] - source[i];
    before.push_back(select(less(growth, 0), ceil_div(growth, 2), floor_div(growth, 2)));
    after.push_back(growth - before.back());
  }
  return pad_or_crop(x, before, after, "constant", {});
}

Results expand(Call& call) {
  Shape target = call.input(1).integers();
  const Var x = call.input(0).with_rank(target.size());
  const Shape source = x.shape();
  target.insert(target.begin(), source.size() - target.size(), 1);
  for (size_t i = 0; i < source.size(); ++i) {
    // A constant that cannot be met is left for Expand to refuse.
    if (target[i] == 1 || !target[i].is_constant()) {
      target[i] = broadcast(source[i], target[i]);
    }
  }
  return x.expand(std::move(target));
}

Results tile(Call& call) {
  Var x = call.input(0);
  const Dims repeats = call.input(1).integers();
  if (repeats.size() != x.rank()) {
    throw invalid("there are {} repeats for {}", repeats.size(), to_string(x.shape()));
  }
  for (int64_t axis = std::ssize(repeats); axis-- > 0;) {
    x = x.repeat(axis, repeats[static_cast<size_t>(axis)], false);
  }
  return x;
}

Results depth_to_space(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 4, 4);
  const int64_t block = call.positive("blocksize");
  const Shape in = x.shape();
  const Dim channels = floor_div(in[1], block * block);
  const Var spread = call.choice("mode", {"DCR", "CRD"}) == "DCR"
                         ? x.unmerge(1, {block, block, channels}).transpose({0, 3, 4, 1, 5, 2})
                         : x.unmerge(1, {channels, block, block}).transpose({0, 1, 4, 2, 5, 3});
  return spread.reshape({in[0], channels, in[2] * block, in[3] * block});
}

Results space_to_depth(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 4, 4);
  const int64_t block = call.positive("blocksize");
  const Shape in = x.shape();
  return x.reshape({in[0], in[1], floor_div(in[2], block), block, floor_div(in[3], block), block})
      .transpose({0, 3, 5, 1, 2, 4})
      .merge(1, 3);
}

constexpr auto kMovementRules = std::to_array<Rule>({
    {"CenterCropPad", center_crop_pad},
    {"Concat", concatenate},
    {"DepthToSpace", depth_to_space},
    {"DynamicSlice", slice},
    {"Expand", expand},
    {"Pad", pad},
    {"Slice", slice},
    {"SpaceToDepth", space_to_depth},
    {"Split", split},
    {"Tile", tile},
    {"Transpose", transpose},
});

}  // namespace

Rules movement_rules() {
  return kMovementRules;
}

}  // namespace tenon::core::onnx
