// Resizing images and sampling them at coordinates.
#include <algorithm>
#include <array>

#include "formats/paddle/boxes.hpp"
#include "formats/paddle/rules.hpp"
#include "formats/paddle/window.hpp"
#include "formats/resampling.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// The bits of the factors, which are none if the file gives none.
Dims factors_of(Call& call) {
  const std::vector<double> listed = call.reals("scale");
  if (call.has("Scale")) {
    return call.builder().float_bits(call.input("Scale").id());
  }
  Dims bits;
  for (const double factor : listed) {
    bits.push_back(float_to_bits(static_cast<float>(factor)));
  }
  return !listed.empty() && listed.front() > 0 ? bits : Dims();
}

/// Tensors of extents come first, then factors, and the attributes' extents last.
void size_to(Call& call, Var x, Resampling& resampling) {
  const size_t rank = x.rank() - 2;
  const Dims factors = factors_of(call);
  resampling.shape = x.shape();
  resampling.scales.assign(x.rank(), float_to_bits(0));
  if (!factors.empty() && !call.has("SizeTensor")) {
    Dims bits = per_axis(factors, "scale", rank, 0);
    bits.insert(bits.begin(), 2, float_to_bits(1));
    resampling.scale(x, bits);
  }
  Dims extents{call.integer("out_d", -1), call.integer("out_h", -1), call.integer("out_w", -1)};
  extents.erase(extents.begin(), extents.end() - static_cast<int64_t>(rank));
  const Dims given = call.list("OutSize", {"SizeTensor"});
  if (!given.empty() || factors.empty()) {
    std::ranges::copy(given.empty() ? extents : per_axis(given, "the size", rank, 0),
                      resampling.shape.begin() + 2);
  }
}

Results interpolate(Call& call) {
  call.allow({"interp_method"});  // The operator's name says the same.
  const Layout layout(call, "data_layout");
  const Var x = layout.channels_first(call.input().expect_rank("the input", 3, 5));
  Resampling resampling;
  size_to(call, x, resampling);
  const bool aligns_corners = call.flag("align_corners", true);
  const bool has_half_pixels = call.integer("align_mode", 1) == 0;
  resampling.mode = call.type().starts_with("nearest")   ? "nearest"
                    : call.type().starts_with("bicubic") ? "cubic"
                                                         : "linear";
  if (aligns_corners) {
    resampling.coordinates = "align_corners";
    resampling.rounding = "half_up";
  } else if (resampling.mode == "cubic" || (resampling.mode == "linear" && has_half_pixels)) {
    resampling.coordinates = "pytorch_half_pixel";
  }
  // Only the second form steps by the factor, rather than by the ratio of the extents.
  if (aligns_corners || !call.type().ends_with("_v2")) {
    std::ranges::fill(resampling.scales, float_to_bits(0));
  }
  return layout.restored(resampling.apply(x));
}

Results grid_sampler(Call& call) {
  const bool is_linear = call.choice("mode", {"bilinear", "nearest"}) == "bilinear";
  return emit(
      Op::GridSample, {call.input(), call.input("Grid")},
      {attribute::text("mode", is_linear ? "linear" : "nearest"),
       attribute::text("padding", call.choice("padding_mode", {"zeros", "border", "reflection"})),
       attribute::flag("align_corners", call.flag("align_corners", true))});
}

Results affine_grid(Call& call) {
  return grid_of(call.input("Theta"), call.list("output_shape", {"OutputShape"}),
                 call.flag("align_corners", true));
}

Results roi_align(Call& call) {
  const Var x = call.input();
  const Var boxes = call.input("ROIs");
  return emit(
      Op::RoiAlign, {x, boxes, images_of_boxes(call, boxes, x.extent(0))},
      {attribute::integer("height", call.positive("pooled_height", 1)),
       attribute::integer("width", call.positive("pooled_width", 1)),
       attribute::integer("samples", std::max<int64_t>(call.integer("sampling_ratio", -1), 0)),
       attribute::real("scale", static_cast<float>(call.real("spatial_scale", 1))),
       attribute::text("mode", "average"), attribute::flag("half_pixel", call.flag("aligned"))});
}

constexpr auto kSamplingRules = std::to_array<Rule>({
    {"affine_grid", affine_grid},
    {"bicubic_interp bilinear_interp linear_interp nearest_interp trilinear_interp", interpolate},
    {"bicubic_interp_v2 bilinear_interp_v2 linear_interp_v2 nearest_interp_v2", interpolate},
    {"grid_sampler", grid_sampler},
    {"roi_align", roi_align},
    {"trilinear_interp_v2", interpolate},
});

}  // namespace

Rules sampling_rules() {
  return kSamplingRules;
}

}  // namespace tenon::core::paddle
