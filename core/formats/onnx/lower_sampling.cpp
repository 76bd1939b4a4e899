// Resizing images and sampling them at coordinates.
#include <algorithm>
#include <array>
#include <utility>

#include "formats/axes.hpp"
#include "formats/onnx/rules.hpp"
#include "formats/resampling.hpp"
#include "graph/errors.hpp"

namespace tenon::core::onnx {
namespace {

Dims bits_of(Var floats) {
  return floats.builder().float_bits(floats.id());
}

/// Upsample and Resize-10. Their nearest mode rounds down on an axis that grows, and up on one that
/// shrinks. Positive floats are in the same order as their bits.
Results upsample(Call& call) {
  Var x = call.input(0);
  const Dims scales =
      bits_of(call.has(1) ? call.input(1) : float_list(call.builder(), call.reals("scales")));
  Resampling resampling;
  if (call.choice("mode", {"nearest", "linear", "bilinear"}) != "nearest") {
    resampling.mode = "linear";
    resampling.scale(x, scales);
    return resampling.apply(x);
  }
  resampling.mode = "nearest";
  const Dim one = float_to_bits(1);
  for (const bool grows : {false, true}) {
    Dims bits;
    for (const Dim& scale : scales) {
      bits.push_back(grows ? max(scale, one) : min(scale, one));
    }
    resampling.rounding = grows ? "floor" : "ceil";
    resampling.scale(x, bits);
    x = bits == Dims(bits.size(), one) ? x : resampling.apply(x);
  }
  return x;
}

/// Exporters pass an empty tensor for an input that they do not use.
Var unless_empty(Var value) {
  return value && value.count() != 0 ? value : Var();
}

void size_to(Call& call, Resampling& resampling, const Dims& axes) {
  const Var x = call.input(0);
  Dims sizes = call.input(3).integers();
  Dim scale = float_to_bits(0);
  const std::string_view policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy != "stretch") {
    Dims listed;
    for (const Dim& axis : axes) {
      listed.push_back(entry_at(x.shape(), axis));
    }
    const Var extents = Var(call.builder(), call.builder().sizes(listed, {std::ssize(listed)}))
                            .cast(DType::Float32);
    const Var ratio = (call.input(3).cast(DType::Float32) / extents)
                          .reduce(policy == "not_larger" ? Op::ReduceMin : Op::ReduceMax, {0});
    sizes = (ratio * extents + 0.5).cast(DType::Int64).integers();
    scale = bits_of(ratio).front();
  }
  resampling.shape = place_on_axes(x.shape(), axes, sizes);
  resampling.scales =
      place_on_axes(Dims(x.rank(), float_to_bits(0)), axes, Dims(axes.size(), scale));
}

Dims region_of(Var roi, const Dims& axes, size_t rank) {
  const Dims bits = bits_of(roi);
  const auto middle = bits.begin() + std::ssize(bits) / 2;
  Dims region = place_on_axes(Dims(rank, float_to_bits(0)), axes, {bits.begin(), middle});
  const Dims ends = place_on_axes(Dims(rank, float_to_bits(1)), axes, {middle, bits.end()});
  region.insert(region.end(), ends.begin(), ends.end());
  return region;
}

Results resize(Call& call) {
  if (call.opset() < 11) {
    return upsample(call);
  }
  const Var x = call.input(0);
  const Extents listed = call.integers("axes");
  const Dims axes =
      normalize_axes(to_shape(listed.empty() ? axis_range(0, x.rank()) : listed), x.rank());
  Resampling resampling;
  resampling.mode = call.choice("mode", {"nearest", "linear", "cubic"});
  resampling.coordinates =
      call.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  resampling.rounding =
      call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (resampling.rounding.starts_with("round")) {
    resampling.rounding = resampling.rounding.ends_with("floor") ? "half_down" : "half_up";
  }
  resampling.cubic_a = call.real("cubic_coeff_a", -0.75F);
  resampling.exclude_outside = call.flag("exclude_outside");
  resampling.antialias = call.flag("antialias");
  resampling.extrapolation = call.real("extrapolation_value", 0);
  if (const Var roi = unless_empty(call.optional(1));
      roi && resampling.coordinates == "tf_crop_and_resize") {
    resampling.region = region_of(roi, axes, x.rank());
  }

  const Var scales = unless_empty(call.optional(2));
  if (unless_empty(call.optional(3))) {
    size_to(call, resampling, axes);
  } else if (scales) {
    call.allow({"keep_aspect_ratio_policy"});  // It applies only to sizes.
    resampling.scale(x, place_on_axes(Dims(x.rank(), float_to_bits(1)), axes, bits_of(scales)));
    // Opset 19 brought in the fractional length that a scale gives. Before it, as in PyTorch, the
    // corners that are aligned are those of the result.
    if (call.opset() < 19 && resampling.coordinates == "align_corners" && !resampling.antialias) {
      std::ranges::fill(resampling.scales, float_to_bits(0));
    }
  } else {
    throw invalid("it has neither scales nor sizes");
  }
  return resampling.apply(x);
}

Results grid_sample(Call& call) {
  const Var x = call.input(0);
  std::string_view mode =
      call.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  mode.remove_prefix(mode.starts_with("bi") ? 2 : 0);
  const Var source =
      x.dtype() == call.input(1).dtype() ? x : x.cast(call.input(1).widened().dtype());
  return emit(Op::GridSample, {source, call.input(1).cast(source.dtype())},
              {attribute::text("mode", mode),
               attribute::text("padding",
                               call.choice("padding_mode", {"zeros", "border", "reflection"})),
               attribute::flag("align_corners", call.flag("align_corners"))})
      .cast(x.dtype());
}

Results affine_grid(Call& call) {
  return grid_of(call.input(0), call.input(1).integers(), call.flag("align_corners"));
}

Results roi_align(Call& call) {
  const std::string_view coordinates =
      call.opset() < 16
          ? call.choice("coordinate_transformation_mode", {"output_half_pixel", "half_pixel"})
          : call.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"});
  const bool is_average = call.choice("mode", {"avg", "max"}) == "avg";
  return emit(
      Op::RoiAlign, {call.input(0), call.input(1), call.input(2).cast(DType::Int64)},
      {attribute::integer("height", call.integer("output_height", 1)),
       attribute::integer("width", call.integer("output_width", 1)),
       attribute::integer("samples", std::max<int64_t>(call.integer("sampling_ratio", 0), 0)),
       attribute::real("scale", call.real("spatial_scale", 1)),
       attribute::text("mode", is_average ? "average" : "max"),
       attribute::flag("half_pixel", coordinates == "half_pixel")});
}

constexpr auto kSamplingRules = std::to_array<Rule>({
    {"AffineGrid", affine_grid},
    {"GridSample", grid_sample},
    {"Resize", resize},
    {"RoiAlign", roi_align},
    {"Upsample", upsample},
    {"com.microsoft.GridSample", grid_sample},
});

}  // namespace

Rules sampling_rules() {
  return kSamplingRules;
}

}  // namespace tenon::core::onnx
