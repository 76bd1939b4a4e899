#include "formats/axes.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "formats/body.hpp"
#include "graph/errors.hpp"

namespace tenon::core {
namespace {

/// For each of `rank` axes, its position among those that are not listed, or -1.
Dims unlisted_positions(const Dims& axes, size_t rank) {
  Dims positions = place_on_axes(Dims(rank, 0), axes, Dims(axes.size(), 1));
  Dim next = 0;
  for (Dim& entry : positions) {
    const Dim is_listed = entry;
    entry = select(is_listed, -1, next);
    next = next + 1 - is_listed;
  }
  return positions;
}

}  // namespace

Dims normalize_axes(const Dims& axes, size_t rank) {
  if (axes.size() > rank) {
    throw invalid("{} axes are listed for a tensor with {}", axes.size(), rank);
  }
  Dims result;
  for (const Dim& axis : axes) {
    const Dim normalized = axis.is_constant()
                               ? Dim(static_cast<int64_t>(normalize_axis(axis.constant(), rank)))
                               : select(less(axis, 0), axis + static_cast<int64_t>(rank), axis);
    if (std::ranges::find(result, normalized) != result.end()) {
      throw invalid("axis {} is listed twice", normalized.to_string());
    }
    result.push_back(normalized);
  }
  return result;
}

Var guard_axes(Var x, const Dims& axes, size_t rank) {
  if (is_constant(axes)) {
    return x;
  }
  const Dims is_listed = place_on_axes(Dims(rank, 0), axes, Dims(axes.size(), 1));
  const Dim distinct = std::accumulate(is_listed.begin(), is_listed.end(), Dim(0));
  return fail_if(less(distinct, std::ssize(axes)), x,
                 "an axis is out of range, or is listed twice");
}

Dims place_on_axes(Dims base, const Dims& axes, const Dims& values) {
  if (axes.size() != values.size()) {
    throw invalid("there are {} values for {} axes", values.size(), axes.size());
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    for (size_t axis = 0; axis < base.size(); ++axis) {
      base[axis] = select(equal(axes[i], static_cast<int64_t>(axis)), values[i], base[axis]);
    }
  }
  return base;
}

Dim entry_at(const Dims& values, const Dim& axis) {
  Dim result = 1;
  for (size_t i = 0; i < values.size(); ++i) {
    result = select(equal(axis, static_cast<int64_t>(i)), values[i], result);
  }
  return result;
}

Shape remove_axes(const Shape& shape, const Dims& axes) {
  return place_on_axes(Shape(shape.size() - axes.size(), 1), unlisted_positions(axes, shape.size()),
                       shape);
}

Shape insert_axes(const Shape& shape, const Dims& axes) {
  Shape result = unlisted_positions(axes, shape.size() + axes.size());
  for (Dim& entry : result) {
    entry = entry_at(shape, entry);
  }
  return result;
}

Vars split_into(Var x, int64_t axis, const Dims& extents) {
  const Dim total = std::accumulate(extents.begin(), extents.end(), Dim(0));
  if (equal(total, x.extent(axis)) == 0) {
    throw invalid("the parts add up to {}, but axis {} of {} has {}", total.to_string(), axis,
                  to_string(x.shape()), x.extent(axis).to_string());
  }
  // Where that cannot be told yet, this Reshape checks it during the run.
  const Var whole = x.unmerge(axis, {total});
  Vars parts;
  Dim start = 0;
  for (const Dim& extent : extents) {
    parts.push_back(whole.slice(axis, start, extent));
    start = start + extent;
  }
  return parts;
}

Dims chunks_of(const Dim& total, const Dim& chunk, int64_t count) {
  Dims extents(static_cast<size_t>(count), chunk);
  if (count > 0) {
    extents.back() = total - chunk * (count - 1);
  }
  return extents;
}

int64_t fixed(const Dim& value, std::string_view role) {
  if (!value.is_constant()) {
    throw NeedsSizes(fmt::format("{} is not known before the run", role));
  }
  return value.constant();
}

}  // namespace tenon::core
