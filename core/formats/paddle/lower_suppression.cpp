// Non-maximum suppression. A score of minus infinity marks a box that is out of the running, so
// that sizes depend on data only at the very end.
#include <array>
#include <cmath>
#include <limits>

#include "formats/body.hpp"
#include "formats/movement.hpp"
#include "formats/paddle/boxes.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

constexpr double kOut = -std::numeric_limits<double>::infinity();

/// A negative limit is none.
Dim at_most(int64_t limit, const Dim& count) {
  return limit < 0 ? count : min(count, limit);
}

/// The values and places of the best along the last axis.
Vars best_of(Var scores, const Dim& count) {
  return emit_all(Op::TopK, {scores},
                  {attribute::integer("axis", static_cast<int64_t>(scores.rank()) - 1),
                   attribute::integer("k", count), attribute::flag("largest", true)});
}

/// Scores like `model` that are out, but for `values` at `places` of the last axis.
Var only(Var model, Var places, Var values) {
  return emit(Op::ScatterElements, {model.like(kOut).expand(model.shape()), places, values},
              {attribute::integer("axis", static_cast<int64_t>(model.rank()) - 1),
               attribute::text("reduction", "none")});
}

Var keep_best(Var scores, int64_t limit) {
  const Dim count = at_most(limit, scores.extent(-1));
  if (count == scores.extent(-1)) {
    return scores;
  }
  const Vars best = best_of(scores, count);
  return only(scores, best[1], best[0]);
}

Var keep_if(Var condition, Var scores) {
  return where(condition, scores, scores.like(kOut));
}

Var is_in(Var scores) {
  return is_less(scores.like(kOut), scores);
}

Var count_in(Var scores) {
  return is_in(scores).cast(DType::Int32).reduce(Op::ReduceSum, {-1}).squeeze(-1);
}

/// For scores [images, classes, boxes].
Var candidates_of(Call& call, Var scores) {
  const Var classes = iota(call.builder(), scores.extent(1)).unsqueeze(1);
  const Var is_background =
      is_equal(classes, classes.like_size(call.integer("background_label", 0)));
  const Var is_likely = is_less(scores.like(call.real("score_threshold")), scores);
  return keep_if(both(is_likely, is_background.apply(Op::Not)), scores);
}

/// NonMaxSuppression's padded rows and their count. A box that is inside out overlaps nothing.
Vars suppress(Var boxes, Var scores, double extra, double max_overlap, const Dim& limit) {
  const Corners corners(boxes);
  const Var high = where(is_less(corners.high, corners.low), corners.low, corners.high + extra);
  return emit_all(
      Op::NonMaxSuppression,
      {concat({corners.low, high}, -1), scores, scores.like(max_overlap), scores.like(kOut)},
      {attribute::integer("limit", limit), attribute::text("box", "corners")});
}

void refuse_adaptive_threshold(Call& call, std::string_view name) {
  if (call.real(name, 1) < 1) {
    throw unsupported("the attribute \"{}\" is {}, but only 1 is implemented", name,
                      call.real(name));
  }
}

Var gather_at(Var x, const Vars& coordinates) {
  return emit(Op::GatherND, {x, stack(coordinates, 1)}, {attribute::integer("batch_axes", 0)});
}

/// Each row is a class, a score and a box.
Var detections(Var classes, Var scores, Var boxes) {
  return concat({classes.cast(scores.dtype()).unsqueeze(1), scores.unsqueeze(1), boxes}, 1);
}

/// Boxes are [images, boxes, 4] with scores [images, classes, boxes]. For an R-CNN each class has
/// boxes of its own, [boxes, classes, 4] with scores [boxes, classes], and the images share a list.
Results multiclass_nms(Call& call) {
  refuse_adaptive_threshold(call, "nms_eta");
  const Var boxes = call.input("BBoxes").expect_rank("the boxes", 3, 3);
  Var scores = call.input("Scores").expect_rank("the scores", 2, 3);
  const bool is_by_class = scores.rank() == 2;
  if (is_by_class) {
    const Dim images = call.has("RoisNum") ? call.input("RoisNum").count() : 1;
    const Var is_own =
        is_equal(images_of_boxes(call, boxes, images), iota(call.builder(), images).along(0, 3));
    scores = keep_if(is_own, scores.transpose({1, 0}));
  }
  call.allow({"RoisNum"});
  const int64_t kept = call.integer("keep_top_k");
  const int64_t tried = call.integer("nms_top_k");
  scores = keep_best(candidates_of(call, scores), tried);
  const Vars found =
      suppress(is_by_class ? boxes.move_axis(1, 0) : boxes,
               is_by_class ? scores.move_axis(1, 0) : scores, call.flag("normalized", true) ? 0 : 1,
               call.real("nms_threshold", 0.3), at_most(kept, at_most(tried, scores.extent(2))));
  Vars at{found[0].pick(1, is_by_class ? 1 : 0), found[0].pick(1, is_by_class ? 0 : 1),
          found[0].pick(1, 2)};

  const Var is_found = is_less(iota(call.builder(), at[0].count()), found[1]);
  const Var is_own = is_equal(at[0], iota(call.builder(), scores.extent(0)).unsqueeze(1));
  const Var by_image = keep_best(keep_if(both(is_found, is_own), gather_at(scores, at)), kept);
  Var rows = coordinates_of_nonzero(is_in(by_image)).pick(0, 1);
  if (is_by_class) {
    // Within a class, these come in the boxes' order rather than by score.
    const Var keys =
        (at[0] * at[0].like_size(scores.extent(1)) + at[1]) * at[0].like_size(scores.extent(2)) +
        at[2];
    rows = rows.gather(0, best_of(keys.gather(0, rows).apply(Op::Neg), rows.count())[1]);
  }
  for (Var& coordinate : at) {
    coordinate = coordinate.gather(0, rows);
  }
  const Vars box_at = is_by_class ? Vars{at[2], at[1]} : Vars{at[0], at[2]};
  Var result = detections(at[1], gather_at(scores, at), gather_at(boxes, box_at));
  if (call.operation().output("Index").empty()) {
    // This form says that it found nothing with a single -1.
    const Dim count = result.extent(0);
    result = concat({result, result.like(-1).expand({1, 6})}, 0)
                 .slice(0, 0, max(count, 1))
                 .slice(1, 0, select(count, 6, 1));
  }
  const Var index = box_at[0] * rows.like_size(boxes.extent(1)) + box_at[1];
  return Results(result)
      .with("Index", index.cast(DType::Int32).unsqueeze(1))
      .with("NmsRoisNum", count_in(by_image));
}

/// Intersection over union, of each box with each.
Var overlaps_of(Var boxes, double extra) {
  const Corners corners(boxes);
  Var common = boxes.like(1);
  for (const int64_t axis : {0, 1}) {
    const Var low = corners.low.pick(1, axis);
    const Var high = corners.high.pick(1, axis);
    const Var side = minimum(high.unsqueeze(1), high) - maximum(low.unsqueeze(1), low);
    common = common * where(is_less(side, side.like(0)), side.like(0), side + extra);
  }
  const Var area = corners.area(extra);
  return where(is_equal(common, common.like(0)), common,
               common / (area.unsqueeze(1) + area - common));
}

/// Lowers each score of one class by the box's overlap with better ones.
Var decay(Call& call, Var boxes, Var scores) {
  // The work grows with the square of the candidates. Rounding their count up keeps the plans few.
  constexpr int64_t kGranule = 64;
  const Dim count = min(ceil_div(max(count_in(scores).integer(), 1), kGranule) * kGranule,
                        at_most(call.integer("nms_top_k"), scores.count()));
  const Vars best = best_of(scores, count);
  const Var overlaps =
      triangle(overlaps_of(boxes.gather(0, best[1]), call.flag("normalized", true) ? 0 : 1),
               best[1].like(-1), false);
  const Var own = overlaps.reduce(Op::ReduceMax, {1}).squeeze(1);
  const double sigma = call.real("gaussian_sigma", 2);
  const Var factors = call.flag("use_gaussian")
                          ? ((own * own - overlaps * overlaps) * sigma).apply(Op::Exp)
                          : (own.like(1) - overlaps) / (own.like(1) - own);
  const Var factor =
      where(is_less(factors, own.like(1)), factors, own.like(1)).reduce(Op::ReduceMin, {1});
  const Var lowered = best[0] * factor.squeeze(1);
  return only(scores, best[1],
              keep_if(is_less(lowered.like(call.real("post_threshold", 0)), lowered), lowered));
}

Results matrix_nms(Call& call) {
  const Var boxes = call.input("BBoxes").expect_rank("the boxes", 3, 3);
  const Var scores = candidates_of(call, call.input("Scores").expect_rank("the scores", 3, 3));
  const Var rows = scores.merge(0, 1);
  const Var classes = number_of(call.builder(), 0, DType::Int64).like_size(scores.extent(1));
  const auto step = [&](Body& body, const Vars& own) {
    const Var image = body.pass(boxes).gather(0, own[0] / body.pass(classes));
    return Vars{own[1], decay(call, image, body.pass(rows).gather(0, own[0]))};
  };
  const Var lowered = count_loop(call.builder(), rows.extent(0), {}, step)
                          .front()
                          .reshape(scores.shape())
                          .merge(1, 2);
  const Vars best = best_of(lowered, at_most(call.integer("keep_top_k"), lowered.extent(1)));
  const Var kept = coordinates_of_nonzero(is_in(best[0]));
  const Vars at{kept.pick(0, 0), kept.pick(0, 1)};
  const Var place = gather_at(best[1], at);
  const Var count = place.like_size(scores.extent(2));
  const Var label = place / count;
  const Var box = place - label * count;
  return Results(detections(label, gather_at(best[0], at), gather_at(boxes, {at[0], box})))
      .with("Index", (at[0] * count + box).cast(DType::Int32).unsqueeze(1))
      .with("RoisNum", count_in(best[0]));
}

/// The boxes come best first.
Results nms(Call& call) {
  const Var boxes = call.input("Boxes").expect_rank("the boxes", 2, 2);
  const Var scores = iota(call.builder(), boxes.extent(0), boxes.dtype()).apply(Op::Neg);
  const Vars found = suppress(boxes.unsqueeze(0), scores.with_rank(3), 0,
                              call.real("iou_threshold", 1), boxes.extent(0));
  return trimmed(found[0], 0, found[1]).pick(1, 2);
}

/// A region proposal network's boxes: decoded, clipped, rid of the small ones and suppressed.
Results generate_proposals(Call& call) {
  refuse_adaptive_threshold(call, "eta");
  const double extra = call.flag("pixel_offset", true) ? 1 : 0;
  const auto limit = [&](std::string_view name) {
    return call.integer(name) > 0 ? call.integer(name) : -1;
  };
  const auto listed = [&](std::string_view slot) {
    return reshape_to(call.input(slot), {-1, 4}, false);
  };
  const Var all = call.input("Scores").expect_rank("the scores", 4, 4).move_axis(1, 3).merge(1, 3);
  const Vars best = best_of(all, at_most(limit("pre_nms_topN"), all.extent(1)));
  const Var shifts =
      call.input("BboxDeltas").move_axis(1, 3).reshape({all.extent(0), all.extent(1), 4});
  const Corners shift(
      emit(Op::GatherND, {shifts, best[1].unsqueeze(2)}, {attribute::integer("batch_axes", 1)}) *
      listed("Variances").gather(0, best[1]));
  const Var bounded = concat({shift.low, minimum(shift.high, all.like(std::log(1000.0 / 16)))}, -1);
  const Var image = call.input("ImShape").slice(1, 0, 2).reversed(1).unsqueeze(1);
  Var boxes = minimum(decode_boxes(listed("Anchors").gather(0, best[1]), bounded, extra),
                      image.repeat(2, 2, false) - extra)
                  .apply(Op::Relu);
  const Var is_large = in_both_axes(
      is_less(Corners(boxes).size(extra), all.like(std::max(call.real("min_size"), 1.0)))
          .apply(Op::Not));
  Var scores = keep_if(is_large, best[0]);

  // An image with no proposal gets one of zeros.
  const Var counts = count_in(scores).unsqueeze(1);
  const Var is_filler =
      is_equal(counts + iota(call.builder(), scores.extent(1), DType::Int32), counts.like(0));
  scores = where(is_filler, scores.like(0), scores);
  boxes = where(is_filler.unsqueeze(2), boxes.like(0), boxes);
  const double threshold = call.real("nms_thresh");
  const Vars found =
      suppress(boxes, scores.unsqueeze(1), extra, threshold > 0 ? threshold : 1,
               at_most(threshold > 0 ? limit("post_nms_topN") : -1, scores.extent(1)));
  call.allow({"post_nms_topN"});
  const Var rows = trimmed(found[0], 0, found[1]);
  const Vars at{rows.pick(1, 0), rows.pick(1, 2)};
  const Var is_own = is_equal(at[0], iota(call.builder(), all.extent(0)).unsqueeze(1));
  return Results()
      .with("RpnRois", gather_at(boxes, at))
      .with("RpnRoiProbs", gather_at(scores, at).unsqueeze(1))
      .with("RpnRoisNum", is_own.cast(DType::Int32).reduce(Op::ReduceSum, {1}).squeeze(1));
}

constexpr auto kSuppressionRules = std::to_array<Rule>({
    {"generate_proposals_v2", generate_proposals},
    {"matrix_nms", matrix_nms},
    {"multiclass_nms multiclass_nms2 multiclass_nms3", multiclass_nms},
    {"nms", nms},
});

}  // namespace

Rules suppression_rules() {
  return kSuppressionRules;
}

}  // namespace tenon::core::paddle
