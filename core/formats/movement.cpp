#include "formats/movement.hpp"

#include <algorithm>
#include <utility>

#include "formats/axes.hpp"
#include "formats/body.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

Var take_slice(Var x, Dims starts, Dims steps, Shape shape) {
  return emit(Op::Slice, {x},
              {attribute::integers("starts", std::move(starts)),
               attribute::integers("steps", std::move(steps)),
               attribute::integers("shape", std::move(shape))});
}

/// Counts a bound of Slice from the start of the axis, and raises it to `lowest`. A huge constant
/// gives exactly the extent, however that is expressed.
Dim slice_bound(const Dim& given, const Dim& extent, int64_t lowest, bool clamp_to_extent) {
  const Bounds range = given.bounds();
  if (range.low >= kMaxElements) {
    return extent;
  }
  if (range.high < -kMaxElements) {
    return lowest;
  }
  // Data may hold the extremes of int64, to which nothing can be added.
  const bool may_be_huge = range.low < -kMaxElements && range.high > kMaxElements;
  const Dim bound = may_be_huge ? min(max(given, -kMaxElements - 1), kMaxElements) : given;
  return select(less(bound, 0), max(bound + extent, lowest),
                clamp_to_extent ? min(bound, extent) : bound);
}

/// The first index and the count of one axis of Slice.
std::pair<Dim, Dim> slice_axis(const Dim& extent, const Dim& start, const Dim& end,
                               const Dim& step) {
  if (step == 0) {
    throw invalid("a slice's step cannot be 0");
  }
  const Dim is_backward = less(step, 0);
  const Dim first = select(is_backward, min(slice_bound(start, extent, 0, false), extent - 1),
                           slice_bound(start, extent, 0, false));
  const Dim distance = select(is_backward, first - slice_bound(end, extent, -1, false),
                              slice_bound(end, extent, 0, true) - first);
  return {first, max(ceil_div(distance, select(is_backward, -step, step)), 0)};
}

/// The extent that, with `others`, holds the elements of `source`.
Dim inferred_extent(const Shape& source, const Shape& others) {
  const Dim total = product(source);
  const Dim known = product(others);
  if (known != 0) {
    if (std::optional<Dim> quotient = exact_quotient(total, known)) {
      return *quotient;
    }
  }
  // With an empty batch on both sides, the answer is the one that holds for any other batch.
  const auto product_without_zeros = [](Shape extents) {
    std::ranges::transform(extents, extents.begin(), [](const Dim& dim) { return max(dim, 1); });
    return product(extents);
  };
  const Dim if_empty = floor_div(product_without_zeros(source), product_without_zeros(others));
  return known == 0 ? if_empty : select(known, floor_div(total, known), if_empty);
}

/// Whether fixing the extents of the inputs would make it a constant.
bool follows_from_inputs(const Graph& graph, const Dim& dim) {
  return std::ranges::all_of(dim.symbols(), [&](SymbolId id) {
    const Symbol& symbol = graph.symbols[id];
    return symbol.kind == Symbol::Kind::Extent && graph.values[symbol.value].producer == kNoNode;
  });
}

}  // namespace

Var slice_between(Var x, const Dims& axes, const Dims& starts, const Dims& ends, Dims steps) {
  const size_t count = starts.size();
  if (ends.size() != count || axes.size() != count || steps.size() != count) {
    throw invalid("the starts, ends, axes and steps differ in length");
  }
  const Shape shape = x.shape();
  Dims firsts(count);
  Dims counts(count);
  for (size_t i = 0; i < count; ++i) {
    steps[i] = min(max(steps[i], -kMaxElements), kMaxElements);
    std::tie(firsts[i], counts[i]) =
        slice_axis(entry_at(shape, axes[i]), starts[i], ends[i], steps[i]);
  }
  return take_slice(
      guard_axes(x, axes, x.rank()), place_on_axes(Dims(shape.size(), 0), axes, firsts),
      place_on_axes(Dims(shape.size(), 1), axes, steps), place_on_axes(shape, axes, counts));
}

Var pad_or_crop(Var x, const Dims& before, const Dims& after, std::string_view mode, Var fill) {
  const size_t rank = x.rank();
  Shape kept = x.shape();
  Dims starts(rank);
  Dims pads(2 * rank);
  for (size_t i = 0; i < rank; ++i) {
    starts[i] = max(-before[i], 0);
    kept[i] = kept[i] - starts[i] - max(-after[i], 0);
    pads[i] = max(before[i], 0);
    pads[rank + i] = max(after[i], 0);
  }
  return emit(Op::Pad, {take_slice(x, std::move(starts), Dims(rank, 1), std::move(kept)), fill},
              {attribute::integers("pads", std::move(pads)), attribute::text("mode", mode)});
}

Var reshape_to(Var x, Shape target, bool zero_copies) {
  const Shape source = x.shape();
  Shape others = target;
  Dims is_inferred(others.size(), 0);
  for (size_t i = 0; i < others.size(); ++i) {
    Dim& entry = others[i];
    // An entry that is computed from extents means itself, even where it comes to 0.
    if (entry.is_constant() || x.builder().depends_on_data(entry)) {
      is_inferred[i] = equal(entry, -1);
      const bool may_copy = zero_copies && i < source.size();
      entry = select(is_inferred[i], 1, may_copy ? select(entry, entry, source[i]) : entry);
    }
  }
  if (std::ranges::count(is_inferred, Dim(1)) > 1) {
    throw invalid("the shape may hold -1 only once");
  }
  if (std::ranges::count(is_inferred, Dim(0)) == std::ssize(others)) {
    return x.reshape(others);
  }
  const Dim inferred = inferred_extent(source, others);
  for (size_t i = 0; i < others.size(); ++i) {
    target[i] = select(is_inferred[i], inferred, others[i]);
  }
  return x.reshape(std::move(target));
}

Var squeeze_all(Var x) {
  Shape kept;
  Dim changes_rank = 0;
  for (const Dim& extent : x.shape()) {
    const Dim is_one = equal(extent, 1);
    if (!follows_from_inputs(x.builder().graph(), is_one)) {
      changes_rank = max(changes_rank, is_one);
    } else if (fixed(is_one, "which axes have extent 1") != 0) {
      continue;
    }
    kept.push_back(extent);
  }
  return fail_if(changes_rank, x.reshape(kept),
                 "an extent that depends on data is 1, which would change the rank of this "
                 "Squeeze's result; export the model with the axes stated");
}

Var trimmed(Var padded, int64_t axis, Var count) {
  return padded.slice(axis, 0, max(count.integer(), 0));
}

Var coordinates_of_nonzero(Var x) {
  const Vars found = emit_all(Op::NonZero, {x});
  return trimmed(found[0], 1, found[1]);
}

Var triangle(Var x, Var diagonal, bool is_upper) {
  const Var rows = iota(x.builder(), x.extent(-2)).unsqueeze(1);
  const Var diagonals = iota(x.builder(), x.extent(-1)) - rows;
  const Var k = diagonal ? diagonal : rows.like(0);
  const Var is_dropped = is_upper ? is_less(diagonals, k) : is_less(k, diagonals);
  return where(is_dropped, x.like(0), x);
}

Var progression(Var start, Var limit, Var delta) {
  if (is_known_to_be(delta, 0)) {
    throw invalid("the step cannot be 0");
  }
  Dim count;
  if (is_float(start.dtype())) {
    const Var steps = (limit - start).cast(DType::Float64) / delta.cast(DType::Float64);
    count = steps.apply(Op::Ceil).cast(DType::Int64).integer();
  } else {
    count = ceil_div(limit.integer() - start.integer(), delta.integer());
  }
  Var values = iota(start.builder(), max(count, 0), start.dtype());
  values = is_known_to_be(delta, 1) ? values : values * delta;
  return is_known_to_be(start, 0) ? values : values + start;
}

bool is_known_to_be(Var scalar, double value) {
  const std::optional<Tensor> known = scalar.builder().constant_of(scalar.id());
  return known && known->as_double(0) == value;
}

}  // namespace tenon::core
