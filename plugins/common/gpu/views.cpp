// Transpose, Slice and Expand. A run of those and of Reshapes is one copy through strides.
#include <algorithm>
#include <functional>
#include <numeric>

#include "family.hpp"
#include "strided_view.hpp"
#include "walk.hpp"

namespace tenon::gpu {
namespace {

constexpr int64_t kTile = 32;  ///< As in transpose.cl.

/// The result's elements in order are those of `walk`, from element `first` of the input.
struct Copy {
  Walk walk;
  int64_t first;
};

bool is_view(const sdk::Node& node) {
  const Op op = node.op();
  return !node.is_quantized() &&
         (op == Op::Transpose || op == Op::Slice || op == Op::Expand || op == Op::Reshape);
}

/// As strided::view_after, but strides may be negative, or 0 along any axis.
std::optional<strided::StridedView> follow(const sdk::Node& node, strided::StridedView view) {
  if (node.op() == Op::Expand) {
    return view;
  }
  if (node.op() != Op::Slice) {
    return strided::view_after(node, view);
  }
  for (size_t axis = 0; axis < view.strides.size(); ++axis) {
    view.offset += node.integers("starts")[axis] * view.strides[axis];
    // A step that is never taken may be large enough to overflow.
    view.strides[axis] *= node.output().extent(axis) == 1 ? 0 : node.integers("steps")[axis];
  }
  return view;
}

/// Where in the result of `nodes` the elements of `value`, their input, go.
std::optional<strided::StridedView> trace_back(const sdk::Value& value,
                                               std::span<const sdk::Node> nodes) {
  std::optional view = strided::dense_view(nodes.empty() ? value : nodes.back().output());
  for (size_t i = nodes.size(); view && i-- > 0;) {
    const bool keeps_all = nodes[i].op() == Op::Reshape || nodes[i].op() == Op::Transpose;
    view = keeps_all ? strided::view_before(nodes[i], *view) : std::nullopt;
  }
  return view;
}

/// Orders the axes of `shape` as the target has them in memory.
Copy order_by_target(std::span<const int64_t> shape, const strided::StridedView& source,
                     const strided::StridedView& target) {
  std::vector<size_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater{}, [&](size_t axis) { return target.strides[axis]; });
  std::vector<int64_t> extents;
  Strides strides;
  for (const size_t axis : axes) {
    extents.push_back(shape[axis]);
    strides.push_back(source.strides[axis]);
  }
  return {Walk(extents, {strides}), source.offset};
}

/// Looks for a value in the run that is a view both of its input and of its result.
std::optional<Copy> find_copy(std::span<const sdk::Node> nodes) {
  std::optional source = strided::dense_view(nodes[0].input(0));
  for (size_t i = 0; i < nodes.size(); ++i) {
    source = follow(nodes[i], *source);
    if (!source) {
      break;
    }
    if (const auto target = trace_back(nodes[i].output(), nodes.subspan(i + 1))) {
      return order_by_target(nodes[i].output().shape(), *source, *target);
    }
  }
  return std::nullopt;
}

std::optional<sdk::Answer> supports_views(const sdk::Node& node, const Traits& /*traits*/) {
  const std::optional<Copy> copy = is_view(node) ? find_copy({&node, 1}) : std::nullopt;
  return copy ? std::optional(check_axes(copy->walk.extents.size())) : std::nullopt;
}

bool extends_views(std::span<const sdk::Node> chain, const sdk::Node& next,
                   const Traits& /*traits*/) {
  if (!is_view(next) || sdk::has_only_empty_outputs(chain.front())) {
    return false;
  }
  std::vector<sdk::Node> nodes(chain.begin(), chain.end());
  nodes.push_back(next);
  const std::optional<Copy> copy = find_copy(nodes);
  return copy && copy->walk.fits();
}

/// Goes through tiles if the input's innermost axis is another than the result's, and both are
/// long. Along a short one, neighbouring work-items share cache lines anyway.
std::optional<Dispatch> by_tiles(const Copy& copy, Slot x, Slot y) {
  const auto& [extents, strides] = copy.walk;
  const size_t across = std::ranges::find(strides[0], 1) - strides[0].begin();
  if (across == 0 || across == extents.size() || size_of(x.dtype) > 4 ||
      std::min(extents[0], extents[across]) < kTile / 2) {
    return std::nullopt;
  }
  // The other axes, outermost first.
  std::vector<int64_t> planes;
  std::vector<Strides> plane_strides(2);
  const auto result_stride = [&](size_t axis) {
    return sdk::product(std::span(copy.walk.extents).first(axis));
  };
  for (size_t axis = extents.size(); axis-- > 1;) {
    if (axis != across) {
      planes.push_back(extents[axis]);
      plane_strides[0].push_back(strides[0][axis]);
      plane_strides[1].push_back(result_stride(axis));
    }
  }
  const int64_t tiles = divide_up(extents[0], kTile) * divide_up(extents[across], kTile);
  Dispatch dispatch =
      Dispatch::per_group({"transpose", "transpose"}, {tiles * sdk::product(planes), 1, 1}, 128);
  dispatch.read(x).write(y).integer(copy.first);
  dispatch.ints({extents[across], extents[0]}).ints({strides[0][0], result_stride(across)});
  Walk(planes, plane_strides).pass(dispatch);
  return dispatch;
}

void lower_views(Builder& builder, const Work& work) {
  const Copy copy = find_copy(work.nodes).value();
  const Slot x = builder.read(work.head().input(0));
  const Slot y = builder.write(work.nodes.back().output(), x.dtype == DType::Float16);
  if (const std::optional<Dispatch> tiled = by_tiles(copy, x, y)) {
    builder.add(work.nodes, "transpose_" + short_name(y.dtype), y.dtype, {*tiled});
    return;
  }
  const int64_t run = copy.walk.keeps_fours(0) && copy.first % 4 == 0 ? 4 : 1;
  Dispatch dispatch = Dispatch::per_item({"move", "strided_copy"}, y.count / run);
  dispatch.read(x).write(y).integer(y.count).mode(run).integer(copy.first);
  copy.walk.pass(dispatch);
  builder.add(work.nodes, "strided_copy_" + short_name(y.dtype), y.dtype, {dispatch});
}

}  // namespace

extern const Family kViews{supports_views, lower_views, extends_views};

}  // namespace tenon::gpu
