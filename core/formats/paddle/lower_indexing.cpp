// Operators that read or replace elements by their position or by their values.
#include <algorithm>
#include <array>

#include "formats/axes.hpp"
#include "formats/movement.hpp"
#include "formats/paddle/rules.hpp"
#include "graph/errors.hpp"

namespace tenon::core::paddle {
namespace {

/// What slice, strided_slice and set_value select.
struct Selection {
  Selection(Call& call, Var x)
      : axes(normalize_axes(to_shape(call.integers("axes")), x.rank())),
        starts(call.list("starts", {"StartsTensor", "StartsTensorList"})),
        ends(call.list("ends", {"EndsTensor", "EndsTensorList"})),
        steps(call.type() == "set_value"
                  ? call.list("steps", {"StepsTensorList"})
                  : call.list("strides", {"StridesTensor", "StridesTensorList"})),
        dropped(normalize_axes(
            to_shape(call.integers(call.type() == "set_value" ? "decrease_axes" : "decrease_axis")),
            x.rank())) {
    call.allow({"infer_flags"});
    steps.resize(steps.empty() ? axes.size() : steps.size(), 1);
    for (size_t i = 0; i < std::min({axes.size(), starts.size(), ends.size(), steps.size()}); ++i) {
      // x[-1] is written as the slice from -1 to 0.
      if (std::ranges::count(dropped, axes[i]) != 0) {
        ends[i] = select(equal(starts[i], -1), kMaxElements, ends[i]);
      }
      // Going backwards, an end of -1 is the place before the first.
      ends[i] = select(less(steps[i], 0) * equal(ends[i], -1), -kMaxElements - 1, ends[i]);
    }
  }

  /// An axis that is to be dropped has extent 1, whatever its bounds come from.
  Var of(Var x) const {
    const Var part = slice_between(x, axes, starts, ends, steps);
    return part.reshape(place_on_axes(part.shape(), dropped, Dims(dropped.size(), 1)));
  }

  Dims axes;
  Dims starts;
  Dims ends;
  Dims steps;
  Dims dropped;
};

Results slice(Call& call) {
  const Item source = call.item("Input");
  if (source.array) {
    call.allow({"axes", "infer_flags", "ends", "EndsTensor", "EndsTensorList"});
    const int64_t place = fixed(call.size("starts", {"StartsTensor", "StartsTensorList"}),
                                "a place in a tensor array");
    if (call.integers("decrease_axis").empty()) {
      throw unsupported("taking a range of a tensor array is not implemented");
    }
    return (*source.array)[normalize_axis(place, source.array->size())];
  }
  const Selection selection(call, source.tensor);
  const Var part = selection.of(source.tensor);
  return part.reshape(remove_axes(part.shape(), selection.dropped));
}

Var scatter_along(Var x, int64_t axis, Var indices, Var updates,
                  std::string_view reduction = "none") {
  return emit(Op::ScatterElements, {x, indices, updates},
              {attribute::integer("axis", axis), attribute::text("reduction", reduction)});
}

/// Joins `value` to what lies around it along each axis from `index` on. Unlike a scatter, that
/// folds where x is a shape.
Var splice(Var x, Var value, const Selection& selection, size_t index) {
  if (index == selection.axes.size()) {
    return value.reshape(x.shape());
  }
  const int64_t axis = selection.axes[index].constant();
  const Var before = slice_between(x, {axis}, {0}, {selection.starts[index]}, {1});
  const Dim first = before.extent(axis);
  const Dim end = first + value.extent(axis);
  Vars parts{before, splice(x.slice(axis, first, end - first), value, selection, index + 1),
             x.slice(axis, end, x.extent(axis) - end)};
  if (x.extent(axis) != 0) {
    std::erase_if(parts, [&](Var part) { return part.extent(axis) == 0; });
  }
  return concat(parts, axis).reshape(x.shape());
}

Results set_value(Call& call) {
  call.allow({"dtype", "none_axes", "shape"});
  const Var x = call.input("Input");
  const Selection selection(call, x);
  const Shape shape = selection.of(x).shape();
  Var value = listed_values(call, x.dtype());
  value = call.has("ValueTensor") ? call.input("ValueTensor").cast(x.dtype())
                                  : value.reshape(call.list("shape"));
  const Shape kept = remove_axes(shape, selection.dropped);
  while (value.rank() > kept.size()) {
    const Shape extents = value.shape();
    const auto one = std::ranges::find(extents, Dim(1));
    value = value.squeeze(one != extents.end() ? one - extents.begin() : 0);
  }
  value = value.expand(kept).reshape(shape);
  if (selection.steps == Dims(selection.axes.size(), 1)) {
    return splice(x, value, selection, 0);
  }
  const Var places = selection.of(iota(call.builder(), x.count()).reshape(x.shape()));
  return scatter_along(x.flat(), 0, places.flat(), value.flat()).reshape(x.shape());
}

/// A column of indices counts as a list.
Var index_list(Var indices) {
  return indices.rank() == 2 ? indices.squeeze(1) : indices;
}

Results gather(Call& call) {
  call.allow({"overwrite"});  // Only the gradient heeds it.
  const Var x = call.input();
  return x.gather(call.axis_of(x, 0, "axis", {"Axis"}), index_list(call.input("Index")));
}

Results index_select(Call& call) {
  return call.input().gather(call.integer("dim", 0), call.input("Index").flat());
}

/// The length of an index decides the rank of what it selects.
Var tuples_of(Var indices) {
  fixed(indices.extent(-1), "the length of an index");
  return indices;
}

Results gather_nd(Call& call) {
  return emit(Op::GatherND, {call.input(), tuples_of(call.input("Index"))},
              {attribute::integer("batch_axes", 0)});
}

Results index_sample(Call& call) {
  return call.input().gather_elements(1, call.input("Index"));
}

Results take_along_axis(Call& call) {
  return call.input("Input").gather_elements(call.integer("Axis"), call.input("Index"));
}

Results put_along_axis(Call& call) {
  const Var x = call.input("Input");
  const std::string_view kind = call.choice("Reduce", {"assign", "add", "mul", "multiply"});
  if (!call.flag("Include_self", true) && kind != "assign") {
    throw unsupported("the attribute \"Include_self\" is false, which is not implemented");
  }
  return scatter_along(x, call.axis_of(x, 0, "Axis"), call.input("Index"), call.input("Value"),
                       kind == "assign" ? "none" : kind.substr(0, 3));
}

Var scatter_tuples(Var x, Var tuples, Var updates, bool adds) {
  return emit(Op::ScatterND, {x, tuples_of(tuples), updates},
              {attribute::text("reduction", adds ? "add" : "none")});
}

/// Without `overwrite`, a row becomes the sum of its updates.
Results scatter(Call& call) {
  const Var rows = call.input("Ids").flat().unsqueeze(1);
  const Var updates =
      call.input("Updates").with_rank(call.input().rank()).slice(0, 0, rows.extent(0));
  if (call.flag("overwrite", true)) {
    return scatter_tuples(call.input(), rows, updates, false);
  }
  const Var cleared =
      scatter_tuples(call.input(), rows, updates.like(0).expand(updates.shape()), false);
  return scatter_tuples(cleared, rows, updates, true);
}

Results scatter_nd_add(Call& call) {
  return scatter_tuples(call.input(), call.input("Index"), call.input("Updates"), true);
}

Results index_put(Call& call) {
  const Var x = call.input("x");
  Vars coordinates;
  Var all = number_of(call.builder(), 0, DType::Int64);
  for (const Var index : call.inputs("indices")) {
    const bool is_mask = index.dtype() == DType::Bool;
    const Var lists =
        is_mask ? coordinates_of_nonzero(index) : index.cast(DType::Int64).unsqueeze(0);
    for (int64_t i = 0; i < lists.extent(0).constant(); ++i) {
      all = all + coordinates.emplace_back(lists.pick(0, i));
    }
  }
  for (Var& coordinate : coordinates) {
    coordinate = coordinate.expand(all.shape());
  }
  const Var tuples = stack(coordinates, -1);
  const Shape shape =
      emit(Op::GatherND, {x, tuples}, {attribute::integer("batch_axes", 0)}).shape();
  return scatter_tuples(x, tuples, call.input("value").cast(x.dtype()).expand(shape),
                        call.flag("accumulate"));
}

/// The first form's indices end with an axis of extent 1.
Results embedding(Call& call) {
  call.allow({"is_sparse", "sparse", "is_distributed", "remote_prefetch", "grad_inplace",
              "trainer_id", "entry", "entry_config", "table_class", "slot"});
  const Var ids = call.type() == "lookup_table" ? call.input("Ids").squeeze(-1) : call.input("Ids");
  const Var rows = call.input("W").expect_rank("the table", 2, 2).gather(0, ids);
  const int64_t padding = call.integer("padding_idx", -1);
  return padding == -1
             ? rows
             : where(is_equal(ids, ids.like_size(padding)).unsqueeze(-1), rows.like(0), rows);
}

Results one_hot(Call& call) {
  call.allow({"allow_out_of_range"});
  const Var ids = call.type() == "one_hot" ? call.input() : call.input().unsqueeze(-1);
  const Var classes = iota(call.builder(), call.size("depth", {"depth_tensor"}), ids.dtype());
  return is_equal(ids, classes).cast(call.dtype("dtype", DType::Float32));
}

Results sequence_mask(Call& call) {
  const Var lengths = call.input().cast(DType::Int64);
  const Dim given = call.size("maxlen", {"MaxLenTensor"}, -1);
  const Dim longest = given == -1 ? lengths.flat().reduce(Op::ReduceMax, {0}).integer() : given;
  const Var mask = is_less(iota(call.builder(), longest), lengths.unsqueeze(-1));
  return Results().with("Y", mask.cast(call.dtype("out_dtype", DType::Int64)));
}

Results where_index(Call& call) {
  return coordinates_of_nonzero(call.input("Condition").with_rank(1)).transpose({1, 0});
}

Results masked_select(Call& call) {
  const Shape shape = where(call.input("Mask"), call.input(), call.input()).shape();
  const Var places = coordinates_of_nonzero(call.input("Mask").expand(shape).flat());
  return call.input().expand(shape).flat().gather(0, places.squeeze(0));
}

Results tril_triu(Call& call) {
  const Var x = call.input().expect_rank("the input", 2, TENON_MAX_RANK);
  return triangle(x, call.scalar("diagonal", {}, DType::Int64, 0), !call.flag("lower"));
}

constexpr auto kIndexingRules = std::to_array<Rule>({
    {"gather", gather},
    {"gather_nd", gather_nd},
    {"index_put", index_put},
    {"index_sample", index_sample},
    {"index_select", index_select},
    {"lookup_table lookup_table_v2", embedding},
    {"masked_select", masked_select},
    {"one_hot one_hot_v2", one_hot},
    {"put_along_axis", put_along_axis},
    {"scatter", scatter},
    {"scatter_nd_add", scatter_nd_add},
    {"sequence_mask", sequence_mask},
    {"set_value", set_value},
    {"slice strided_slice", slice},
    {"take_along_axis", take_along_axis},
    {"tril_triu", tril_triu},
    {"where_index", where_index},
});

}  // namespace

Rules indexing_rules() {
  return kIndexingRules;
}

}  // namespace tenon::core::paddle
