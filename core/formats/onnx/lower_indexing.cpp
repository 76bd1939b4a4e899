// Operators that choose elements by their position or by their values.
#include <array>
#include <utility>

#include "formats/axes.hpp"
#include "formats/movement.hpp"
#include "formats/onnx/rules.hpp"

namespace tenon::core::onnx {
namespace {

Attribute reduction_of(Call& call) {
  return attribute::text("reduction",
                         call.choice("reduction", {"none", "add", "mul", "max", "min"}));
}

Results gather(Call& call) {
  return call.input(0).gather(call.integer("axis", 0), call.input(1));
}

Results gather_elements(Call& call) {
  return call.input(0).gather_elements(call.integer("axis", 0), call.input(1));
}

/// The length of an index decides the rank of what it selects.
Var tuples_of(Call& call) {
  const Var indices = call.input(1);
  fixed(indices.extent(-1), "the length of an index");
  return indices;
}

Results gather_nd(Call& call) {
  const auto batch_axes = static_cast<int64_t>(call.input(1).axis(call.integer("batch_dims", 0)));
  return emit(Op::GatherND, {call.input(0), tuples_of(call)},
              {attribute::integer("batch_axes", batch_axes)});
}

Results scatter_elements(Call& call) {
  const Var x = call.input(0);
  const auto axis = static_cast<int64_t>(x.axis(call.integer("axis", 0)));
  return emit(Op::ScatterElements, {x, call.input(1), call.input(2)},
              {attribute::integer("axis", axis), reduction_of(call)});
}

Results scatter_nd(Call& call) {
  return emit(Op::ScatterND, {call.input(0), tuples_of(call), call.input(2)}, {reduction_of(call)});
}

Results tensor_scatter(Call& call) {
  const Var cache = call.input(0);
  const Var update = call.input(1);
  const size_t axis = cache.axis(call.integer("axis", -2));
  const auto signed_axis = static_cast<int64_t>(axis);
  Var places = iota(call.builder(), update.extent(signed_axis)).along(axis, cache.rank());
  if (call.has(2)) {
    places = places + call.input(2).along(0, cache.rank());
  }
  if (call.choice("mode", {"linear", "circular"}) == "circular") {
    places = elementwise(Op::Mod, {places, places.like_size(cache.extent(signed_axis))},
                         {attribute::text("sign", "divisor")});
  }
  return emit(Op::ScatterElements, {cache, places.expand(update.shape()), update},
              {attribute::integer("axis", signed_axis), attribute::text("reduction", "none")});
}

Results one_hot(Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const Dim depth = call.input(1).cast(DType::Int64).integer();
  const Var values = call.input(2).reshape({2});
  Var indices = call.input(0).cast(DType::Int64).unsqueeze(axis);
  if (call.opset() >= 11) {
    indices = where(is_less(indices, indices.like(0)), indices + indices.like_size(depth), indices);
  }
  const Var classes = iota(call.builder(), depth).along(indices.axis(axis), indices.rank());
  return where(is_equal(indices, classes), values.pick(0, 1), values.pick(0, 0));
}

Results trilu(Call& call) {
  const Var x = call.input(0).expect_rank("the input", 2, TENON_MAX_RANK);
  return triangle(x, call.has(1) ? call.input(1).scalar() : Var(), call.flag("upper", true));
}

Results reverse_sequence(Call& call) {
  const Var x = call.input(0);
  const int64_t time_axis = call.integer("time_axis", 0);
  const Var lengths = call.input(1).along(x.axis(call.integer("batch_axis", 1)), x.rank());
  const Var steps = iota(call.builder(), x.extent(time_axis)).along(x.axis(time_axis), x.rank());
  const Var sources = where(is_less(steps, lengths), lengths - 1 - steps, steps);
  return x.gather_elements(time_axis, sources.expand(x.shape()));
}

Results non_zero(Call& call) {
  return coordinates_of_nonzero(call.input(0).with_rank(1));
}

Results compress(Call& call) {
  const Var x = call.find("axis") != nullptr ? call.input(0) : call.input(0).flat();
  const Var condition = call.input(1).expect_rank("the condition", 1, 1);
  return x.gather(call.integer("axis", 0), coordinates_of_nonzero(condition).squeeze(0));
}

Results unique(Call& call) {
  const Var x = call.find("axis") != nullptr ? call.input(0) : call.input(0).flat();
  const int64_t axis = call.integer("axis", 0);
  const Var rows = x.move_axis(axis, 0).unsqueeze(1).merge(1, -1);
  const Vars groups =
      emit_all(Op::Unique, {rows}, {attribute::flag("sorted", call.flag("sorted", true))});
  const Var first = trimmed(groups[0], 0, groups[3]);
  return {x.gather(axis, first), first, groups[1], trimmed(groups[2], 0, groups[3])};
}

Results non_max_suppression(Call& call) {
  const Var boxes = call.input(0);
  const Dim limit = call.has(2) ? max(call.input(2).integer(), 0) : 0;
  const Var max_overlap = call.has(3) ? call.input(3).scalar() : boxes.like(0);
  const Var min_score = call.has(4) ? call.input(4).scalar() : Var();
  const Vars found =
      emit_all(Op::NonMaxSuppression, {boxes, call.input(1), max_overlap, min_score},
               {attribute::integer("limit", min(limit, boxes.extent(1))),
                attribute::text("box", call.flag("center_point_box") ? "center" : "corners")});
  return trimmed(found[0], 0, found[1]);
}

Results array_feature_extractor(Call& call) {
  return call.input(0).with_rank(2).gather(-1, call.input(1).flat());
}

constexpr auto kIndexingRules = std::to_array<Rule>({
    {"Compress", compress},
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"NonMaxSuppression", non_max_suppression},
    {"NonZero", non_zero},
    {"OneHot", one_hot},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"TensorScatter", tensor_scatter},
    {"Trilu", trilu},
    {"Unique", unique},
    {"ai.onnx.ml.ArrayFeatureExtractor", array_feature_extractor},
    {"com.microsoft.Trilu", trilu},
});

}  // namespace

Rules indexing_rules() {
  return kIndexingRules;
}

}  // namespace tenon::core::onnx
