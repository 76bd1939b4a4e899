// Operators that rearrange elements in ways that do not depend on them.
#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "formats/axes.hpp"
#include "formats/movement.hpp"
#include "formats/paddle/rules.hpp"
#include "formats/paddle/window.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

Results transpose(Call& call) {
  const Var x = call.input();
  call.allow({"data_format"});
  Extents permutation = call.integers("axis");
  for (int64_t& axis : permutation) {
    axis = static_cast<int64_t>(x.axis(axis));
  }
  return x.transpose(permutation);
}

/// Scalars were lists of one until Paddle 2.5, and programs still join them as such.
Results concatenate(Call& call) {
  Vars parts;
  for (const Var part : call.inputs()) {
    if (part.shape() != Shape{0}) {
      parts.push_back(part.with_rank(1));
    }
  }
  parts = parts.empty() ? call.inputs() : parts;
  return concat(parts, fixed(call.size("axis", {"AxisTensor"}, 0), "the axis"));
}

Results pile(Call& call) {
  Vars parts = call.inputs();
  const bool has_scalar = std::ranges::any_of(parts, [](Var part) { return part.rank() == 0; });
  for (Var& part : parts) {
    part = has_scalar ? part.scalar() : part;
  }
  return stack(parts, call.integer("axis", 0));
}

int64_t result_count(const Call& call) {
  return std::ssize(call.operation().output(call.operation().main_slot()));
}

Results split(Call& call) {
  const Var x = call.input();
  const int64_t axis = call.axis_of(x, 0, "axis", {"AxisTensor"});
  Dims extents = call.list("sections", {"SectionsTensorList"});
  call.allow({"num"});  // It is the number of outputs.
  if (extents.empty()) {
    extents = chunks_of(x.extent(axis), floor_div(x.extent(axis), result_count(call)),
                        result_count(call));
  }
  if (const auto rest = std::ranges::find(extents, Dim(-1)); rest != extents.end()) {
    *rest = x.extent(axis) - 1 - std::accumulate(extents.begin(), extents.end(), Dim(0));
  }
  return split_into(x, axis, extents);
}

Results unstack(Call& call) {
  call.allow({"num"});
  const int64_t axis = call.axis_of(call.input(), 0);
  Vars parts = split_into(call.input(), axis, Dims(static_cast<size_t>(result_count(call)), 1));
  for (Var& part : parts) {
    part = part.squeeze(axis);
  }
  return parts;
}

/// An extent of -1 keeps the input's.
Results expand(Call& call) {
  call.allow({"target_shape"});
  const bool has_model = call.has("Y") || call.has("target_tensor");
  Shape target = has_model ? call.input(call.has("Y") ? "Y" : "target_tensor").shape()
                           : call.list(call.type() == "expand_v2" ? "shape" : "target_shape",
                                       {"Shape", "expand_shapes_tensor"});
  const Var x = call.input().with_rank(target.size());
  for (size_t i = 0; i < target.size(); ++i) {
    target[i] = select(equal(target[i], -1), x.shape()[i], target[i]);
  }
  return x.expand(std::move(target));
}

Results tile(Call& call) {
  const Dims repeats = call.type() == "tile"
                           ? call.list("repeat_times", {"RepeatTimes", "repeat_times_tensor"})
                           : call.list("expand_times", {"ExpandTimes", "expand_times_tensor"});
  Var x = call.input().with_rank(repeats.size());
  for (size_t i = 1; i <= repeats.size(); ++i) {
    x = x.repeat(-static_cast<int64_t>(i), repeats[repeats.size() - i], false);
  }
  return x;
}

Results repeat_interleave(Call& call) {
  call.allow({"output_size"});
  return call.input().repeat(call.integer("dim", 0), call.integer("Repeats"), true);
}

Results meshgrid(Call& call) {
  Vars lines = call.inputs();
  Shape shape;
  for (const Var line : lines) {
    shape.push_back(line.count());
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i] = lines[i].along(i, shape.size()).expand(shape);
  }
  return lines;
}

Results flip(Call& call) {
  Var x = call.input();
  for (const int64_t axis : call.integers("axis")) {
    x = x.reversed(axis);
  }
  return x;
}

Results roll(Call& call) {
  const Extents listed = call.integers("axis");
  const Extents axes = listed.empty() ? Extents{0} : listed;
  const Dims shifts = per_axis(call.list("shifts", {"ShiftsTensor"}), "shifts", axes.size(), 0);
  Var x = listed.empty() ? call.input().flat() : call.input();
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim extent = x.extent(axes[i]);
    const Dim moved = shifts[i] - floor_div(shifts[i], max(extent, 1)) * extent;
    x = concat({x.slice(axes[i], extent - moved, moved), x.slice(axes[i], 0, extent - moved)},
               axes[i])
            .reshape(x.shape());
  }
  return x.reshape(call.input().shape());
}

/// `pads` has each axis's two ends in turn.
Var pad_with(Var x, const Dims& pads, std::string_view mode, Var fill) {
  Dims before;
  Dims after;
  if (pads.size() != 2 * x.rank()) {
    throw invalid("the paddings do not suit {}", to_string(x.shape()));
  }
  for (size_t i = 0; i < pads.size(); i += 2) {
    before.push_back(pads[i]);
    after.push_back(pads[i + 1]);
  }
  // Nothing stands for 0, which lets a Conv absorb the padding.
  return pad_or_crop(x, before, after, mode,
                     mode != "constant" || is_known_to_be(fill, 0) ? Var() : fill);
}

Results pad(Call& call) {
  const Var x = call.input();
  return pad_with(x, call.list("paddings"), "constant", call.scalar("pad_value", {}, x.dtype(), 0));
}

/// pad2d lists the height first, and pad3d the width.
Results pad_image(Call& call) {
  const Layout layout(call, "data_format");
  const Var x = layout.channels_first(call.input());
  const bool is_3d = call.type() == "pad3d";
  const Dims given = per_axis(call.list("paddings", {"Paddings"}), "paddings", is_3d ? 6 : 4, 0);
  Dims pads(4, 0);
  for (size_t i = 0; i < given.size(); ++i) {
    pads.push_back(given[is_3d ? 4 - i / 2 * 2 + i % 2 : i]);
  }
  std::string_view mode =
      call.choice("mode", {"constant", "reflect", "edge", "replicate", "circular"});
  mode = mode == "replicate" ? "edge" : mode == "circular" ? "wrap" : mode;
  const Var fill = call.scalar(is_3d ? "value" : "pad_value", {}, x.dtype(), 0);
  // F.pad gives an image a depth of 1, which would hide the padding from a Conv.
  if (is_3d && x.extent(2) == 1 && pads[4] == 0 && pads[5] == 0) {
    pads.erase(pads.begin(), pads.begin() + 2);
    return layout.restored(pad_with(x.squeeze(2), pads, mode, fill).unsqueeze(2));
  }
  return layout.restored(pad_with(x, pads, mode, fill));
}

Results pixel_shuffle(Call& call) {
  const Layout layout(call, "data_format");
  const Var x = layout.channels_first(call.input().expect_rank("the input", 4, 4));
  const int64_t block = call.positive("upscale_factor", 1);
  const Var spread = x.unmerge(1, {floor_div(x.extent(1), block * block), block, block});
  return layout.restored(spread.transpose({0, 1, 4, 2, 5, 3}).merge(4, 5).merge(2, 3));
}

Results pixel_unshuffle(Call& call) {
  const Layout layout(call, "data_format");
  Var x = layout.channels_first(call.input().expect_rank("the input", 4, 4));
  const int64_t block = call.positive("downscale_factor", 1);
  for (const int64_t axis : {3, 2}) {
    x = x.unmerge(axis, {floor_div(x.extent(axis), block), block});
  }
  return layout.restored(x.transpose({0, 1, 3, 5, 2, 4}).merge(1, 3));
}

Results shuffle_channel(Call& call) {
  const Layout layout(call, "data_format");
  const Var x = layout.channels_first(call.input());
  const int64_t groups = call.positive("group", call.positive("groups", 1));
  return layout.restored(
      x.unmerge(1, {groups, floor_div(x.extent(1), groups)}).move_axis(1, 2).merge(1, 2));
}

Results broadcast_tensors(Call& call) {
  Vars all = call.inputs();
  Shape shape;
  for (const Var x : all) {
    shape.insert(shape.begin(), std::max(x.rank(), shape.size()) - shape.size(), 1);
    std::ranges::transform(shape, x.with_rank(shape.size()).shape(), shape.begin(), broadcast);
  }
  for (Var& x : all) {
    x = x.expand(shape);
  }
  return all;
}

constexpr auto kMovementRules = std::to_array<Rule>({
    {"broadcast_tensors", broadcast_tensors},
    {"concat", concatenate},
    {"expand_v2 expand_as_v2", expand},
    {"flip reverse", flip},
    {"meshgrid", meshgrid},
    {"pad", pad},
    {"pad2d pad3d", pad_image},
    {"pixel_shuffle", pixel_shuffle},
    {"pixel_unshuffle", pixel_unshuffle},
    {"repeat_interleave", repeat_interleave},
    {"roll", roll},
    {"shuffle_channel channel_shuffle", shuffle_channel},
    {"split", split},
    {"stack", pile},
    {"tile expand", tile},
    {"transpose transpose2", transpose},
    {"unstack unbind", unstack},
});

}  // namespace

Rules movement_rules() {
  return kMovementRules;
}

}  // namespace tenon::core::paddle
