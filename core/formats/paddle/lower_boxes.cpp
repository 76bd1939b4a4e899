// Making, decoding and sorting a detector's boxes.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "formats/movement.hpp"
#include "formats/paddle/boxes.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

Var list_of(Call& call, const std::vector<double>& values) {
  return float_list(call.builder(), std::vector<float>(values.begin(), values.end()));
}

/// The width and height of an image whose channels come first.
Var size_of_image(Var image) {
  Builder& builder = image.expect_rank("the image", 4, 4).builder();
  return Var(builder, builder.sizes({image.extent(3), image.extent(2)}, {2})).cast(DType::Float32);
}

/// [height, width, 2], holding each cell's column and row.
Var cells_of(Var map) {
  const Shape shape{map.extent(2), map.extent(3)};
  const Var columns = iota(map.builder(), shape[1], DType::Float32);
  const Var rows = iota(map.builder(), shape[0], DType::Float32).unsqueeze(1);
  return stack({columns.expand(shape), rows.expand(shape)}, 2);
}

Results yolo_box(Call& call) {
  Var x = call.input().expect_rank("the input", 4, 4);
  const Var anchors = reshape_to(list_of(call, call.reals("anchors")), {-1, 1, 1, 2}, false);
  const Dim count = anchors.extent(0);
  const int64_t classes = call.positive("class_num");
  const double overlap_weight = call.real("iou_aware_factor", 0.5);
  Var overlaps;
  if (call.flag("iou_aware")) {
    overlaps = x.slice(1, 0, count).unsqueeze(-1).apply(Op::Sigmoid);
    x = x.slice(1, count, x.extent(1) - count);
  }
  const Var entries = x.unmerge(1, {count, classes + 5}).move_axis(2, -1);
  Var confidence = entries.slice(-1, 4, 1).apply(Op::Sigmoid);
  if (overlaps) {
    confidence = elementwise(Op::Pow, {confidence, x.like(1 - overlap_weight)}) *
                 elementwise(Op::Pow, {overlaps, x.like(overlap_weight)});
  }
  const Var image =
      call.input("ImgSize").cast(x.dtype()).reversed(1).reshape({x.extent(0), 1, 1, 1, 2});
  const Var cell = image / size_of_image(x);
  const double stretch = call.real("scale_x_y", 1);
  const Var center =
      (cells_of(x) + entries.slice(-1, 0, 2).apply(Op::Sigmoid) * stretch - (stretch - 1) / 2) *
      cell;
  const Var half = entries.slice(-1, 2, 2).apply(Op::Exp) * anchors *
                   (cell / (2 * call.real("downsample_ratio", 32)));
  const Var boxes =
      call.flag("clip_bbox", true)
          ? concat({(center - half).apply(Op::Relu), minimum(center + half, image - 1)}, -1)
          : concat({center - half, center + half}, -1);
  const Var scores = entries.slice(-1, 5, classes).apply(Op::Sigmoid) * confidence;
  const Var is_dropped = is_less(confidence, x.like(call.real("conf_thresh", 0.01)));
  return Results()
      .with("Boxes", where(is_dropped, x.like(0), boxes).merge(1, 3))
      .with("Scores", where(is_dropped, x.like(0), scores).merge(1, 3));
}

/// The width and height of each of a cell's priors.
std::vector<double> prior_sizes(Call& call) {
  std::vector<double> ratios{1};
  const bool flips = call.flag("flip", true);
  for (const double ratio : call.reals("aspect_ratios")) {
    if (std::ranges::none_of(ratios, [&](double seen) { return std::abs(ratio - seen) < 1e-6; })) {
      ratios.push_back(ratio);
      ratios.resize(ratios.size() + (flips ? 1 : 0), 1 / ratio);
    }
  }
  const std::vector<double> least = call.reals("min_sizes");
  const std::vector<double> most = call.reals("max_sizes");
  if (!most.empty() && most.size() != least.size()) {
    throw invalid("\"min_sizes\" and \"max_sizes\" differ in length");
  }
  const size_t square_after = call.flag("min_max_aspect_ratios_order") ? 0 : ratios.size() - 1;
  std::vector<double> sizes;
  for (size_t i = 0; i < least.size(); ++i) {
    for (size_t k = 0; k < ratios.size(); ++k) {
      sizes.insert(sizes.end(), {least[i] * std::sqrt(ratios[k]), least[i] / std::sqrt(ratios[k])});
      if (k == square_after && !most.empty()) {
        sizes.insert(sizes.end(), 2, std::sqrt(least[i] * most[i]));
      }
    }
  }
  return sizes;
}

Results prior_box(Call& call) {
  const Var map = call.input("Input");
  const Var image = size_of_image(call.input("Image"));
  const std::vector<double> steps{call.real("step_w", 0), call.real("step_h", 0)};
  const Var step =
      steps[0] == 0 || steps[1] == 0 ? image / size_of_image(map) : list_of(call, steps);
  const Var center = ((cells_of(map) + call.real("offset", 0.5)) * step).unsqueeze(2);
  const Var half = reshape_to(list_of(call, prior_sizes(call)), {-1, 2}, false) * 0.5;
  const Var boxes = concat({(center - half) / image, (center + half) / image}, -1);
  return Results()
      .with("Boxes", call.flag("clip") ? clip(boxes, 0, 1) : boxes)
      .with("Variances", list_of(call, call.reals("variances")).expand(boxes.shape()));
}

Results box_coder(Call& call) {
  const double extra = call.flag("box_normalized", true) ? 0 : 1;
  const bool decodes =
      call.choice("code_type", {"encode_center_size", "decode_center_size"}).starts_with('d');
  const int64_t shared_axis = call.integer("axis", 0) == 1 && decodes ? 1 : 0;
  const Var priors = call.input("PriorBox").expect_rank("the priors", 2, 2).unsqueeze(shared_axis);
  const std::vector<double> listed = call.reals("variance");
  const Var variances = call.has("PriorBoxVar")
                            ? call.input("PriorBoxVar").unsqueeze(shared_axis)
                            : list_of(call, listed.empty() ? std::vector{1.0} : listed);
  const Var targets = call.input("TargetBox");
  if (decodes) {
    return decode_boxes(priors, targets.expect_rank("the targets", 3, 3) * variances, extra);
  }
  const Corners prior(priors);
  const Corners target(targets.unsqueeze(1));
  const Var size = prior.size(extra);
  const Var shift = ((target.low + target.high) * 0.5 - (prior.low + size * 0.5)) / size;
  return concat({shift, (target.size(extra) / size).apply(Op::Abs).apply(Op::Log)}, -1) / variances;
}

/// Sends each box to the level of a feature pyramid that suits its size.
Results distribute_proposals(Call& call) {
  const Var boxes = call.input("FpnRois").expect_rank("the boxes", 2, 2);
  const int64_t first = call.positive("min_level");
  const int64_t last = call.positive("max_level");
  if (std::cmp_not_equal(last - first + 1, call.operation().output("MultiFpnRois").size())) {
    throw invalid("it does not have an output for each level from {} to {}", first, last);
  }
  const Var side = Corners(boxes).area(call.flag("pixel_offset", true) ? 1 : 0).apply(Op::Sqrt);
  const Var octaves = (side / call.real("refer_scale") + 1e-6).apply(Op::Log) * std::numbers::log2e;
  const Var levels = clip((octaves + call.real("refer_level")).apply(Op::Floor),
                          static_cast<double>(first), static_cast<double>(last));
  const Dim images = call.has("RoisNum") ? call.input("RoisNum").count() : 1;
  const Var is_of_image =
      is_equal(images_of_boxes(call, boxes, images), iota(call.builder(), images).unsqueeze(1));
  Vars places;
  Vars parts;
  Vars counts;
  for (int64_t level = first; level <= last; ++level) {
    const Var is_here = is_equal(levels, levels.like_size(level));
    parts.push_back(
        boxes.gather(0, places.emplace_back(coordinates_of_nonzero(is_here).squeeze(0))));
    counts.push_back(
        both(is_here, is_of_image).cast(DType::Int32).reduce(Op::ReduceSum, {1}).squeeze(1));
  }
  const Var positions = iota(call.builder(), boxes.extent(0), DType::Int32);
  const Var restored = emit(Op::ScatterElements,
                            {positions, concat(places, 0).reshape(positions.shape()), positions},
                            {attribute::integer("axis", 0), attribute::text("reduction", "none")});
  return Results()
      .with("MultiFpnRois", parts)
      .with("MultiLevelRoIsNum", counts)
      .with("RestoreIndex", restored.unsqueeze(1));
}

constexpr auto kBoxesRules = std::to_array<Rule>({
    {"box_coder", box_coder},
    {"distribute_fpn_proposals", distribute_proposals},
    {"prior_box", prior_box},
    {"yolo_box", yolo_box},
});

}  // namespace

Rules boxes_rules() {
  return kBoxesRules;
}

}  // namespace tenon::core::paddle
