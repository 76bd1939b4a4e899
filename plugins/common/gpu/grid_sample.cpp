// GridSample over up to three spatial axes.
#include <algorithm>

#include "family.hpp"

namespace tenon::gpu {
namespace {

constexpr size_t kMostGridAxes = 3;

/// The kernel has the same numbers.
enum Padding : uint8_t { kZeros, kBorder, kReflection };

std::optional<sdk::Answer> supports_grid_sample(const sdk::Node& node, const Traits& /*traits*/) {
  if (node.op() != Op::GridSample) {
    return std::nullopt;
  }
  if (node.input(0).rank() > kMostGridAxes + 2) {
    return sdk::decline("GridSample is implemented for up to three spatial axes");
  }
  return sdk::accept();
}

void lower_grid_sample(Builder& builder, const Work& work) {
  const sdk::Node& node = work.head();
  const std::span<const int64_t> spatial = node.input(0).shape().subspan(2);
  std::vector<int64_t> extents(kMostGridAxes, 1);
  std::ranges::reverse_copy(spatial, extents.begin());
  extents.push_back(std::ssize(spatial));

  const int64_t channels = node.output().extent(1);
  const int64_t points = sdk::product(node.output().shape().subspan(2));
  const int64_t items = node.output().extent(0) * divide_up(channels, 4) * points;
  const std::string mode(node.text("mode"));
  const std::string_view padding = node.text("padding");
  const int64_t blended_taps = mode == "cubic" ? 4 : 2;
  const Padding padding_inside = padding == "border" ? kBorder : kReflection;
  const Slot x = builder.read(node.input(0));

  Dispatch dispatch = Dispatch::per_item({"grid_sample", "grid_sample"}, items);
  dispatch.read(x)
      .read(builder.read(node.input(1)))
      .write(builder.write(node.output(), x.dtype == DType::Float16))
      .integer(items)
      .integer(channels)
      .integer(points)
      .ints(extents)
      .mode(mode == "nearest" ? 1 : blended_taps)
      .mode(padding == "zeros" ? kZeros : padding_inside)
      .integer(node.flag("align_corners") ? 1 : 0);
  builder.add(work.nodes, "grid_sample_" + mode + "_" + short_name(x.dtype), DType::Float32,
              {dispatch});
}

}  // namespace

extern const Family kGridSample{supports_grid_sample, lower_grid_sample};

}  // namespace tenon::gpu
