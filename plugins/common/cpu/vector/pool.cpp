// MaxPool, ArgMaxPool, AveragePool, and the mean of quantized values. Every case runs as three
// spatial axes with channels last: missing axes have extent 1, and with channels first each channel
// is an image of its own.
#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "axes.hpp"
#include "families.hpp"

namespace tenon::cpu::vector {
namespace {

/// Sums of levels stay within int32.
constexpr double kMostAveragedLevels = 1 << 23;

struct PoolAxis {
  std::vector<Window> windows{{0, 1, 1}};
  size_t step = 0;
};

/// How many of the taps at start + t * dilation come before `limit`.
int64_t taps_before(int64_t limit, int64_t start, int64_t dilation, int64_t kernel) {
  return limit <= start ? 0 : std::min(kernel, (limit - start - 1) / dilation + 1);
}

/// `spatial` counts the spatial axes alone, and `axis` all of them.
PoolAxis plan_axis(const sdk::Node& node, size_t spatial, size_t axis, ptrdiff_t input_stride) {
  const auto pads = node.integers("pads");
  const int64_t kernel = node.integers("kernel")[spatial];
  const int64_t stride = node.integers("strides")[spatial];
  const int64_t dilation = node.integers("dilations")[spatial];
  const int64_t extent = node.input(0).extent(axis);
  const int64_t padded_end = extent + pads[pads.size() / 2 + spatial];
  const bool counts_pads = node.op() == Op::AveragePool && node.flag("count_pads");

  PoolAxis result;
  result.step = static_cast<size_t>(dilation) * static_cast<size_t>(input_stride);
  result.windows.resize(static_cast<size_t>(node.output().extent(axis)));
  for (size_t i = 0; i < result.windows.size(); ++i) {
    const int64_t start = static_cast<int64_t>(i) * stride - pads[spatial];
    const int64_t skipped = taps_before(0, start, dilation, kernel);
    const int64_t taps = taps_before(extent, start, dilation, kernel) - skipped;
    const int64_t divisor = counts_pads ? taps_before(padded_end, start, dilation, kernel) : taps;
    const int64_t first = taps == 0 ? 0 : start + skipped * dilation;
    result.windows[i] = {static_cast<size_t>(first * input_stride), static_cast<uint32_t>(taps),
                         static_cast<uint32_t>(divisor)};
  }
  return result;
}

/// ArgMaxPool of float32. Channels are innermost, so each tap is read in order.
void find_maxima(const PoolPass& pass) {
  const auto* x = static_cast<const float*>(pass.x);
  auto* places = static_cast<int64_t*>(pass.y);
  const size_t channels = pass.channels;
  const auto visit = [&](size_t offset) {
    const auto place = static_cast<int64_t>(offset / channels);
    for (size_t c = 0; c < channels; ++c) {
      if (places[c] < 0 || x[offset + c] > x[static_cast<size_t>(places[c]) * channels + c]) {
        places[c] = place;
      }
    }
  };
  for (const Window& column : std::span(pass.columns, pass.column_count)) {
    std::fill_n(places, channels, -1);
    const size_t first = pass.depth.offset + pass.height.offset + column.offset;
    for (size_t d = 0; d < pass.depth.taps; ++d) {
      for (size_t h = 0; h < pass.height.taps; ++h) {
        for (size_t w = 0; w < column.taps; ++w) {
          visit(first + d * pass.depth_step + h * pass.height_step + w * pass.column_step);
        }
      }
    }
    places += channels;
  }
}

struct Pool {
  void (*kernel)(const PoolPass& pass);
  std::array<PoolAxis, 3> axes;
  size_t channels;
  size_t image_size;
  size_t element_size;
  size_t result_size;
  Requantization levels;

  /// Pools the pixels from `begin` to `end` of the whole result.
  void run(const std::byte* x, std::byte* y, size_t begin, size_t end) const {
    const auto& [depth, height, width] = axes;
    const size_t columns = width.windows.size();
    size_t column = begin % columns;
    for (size_t row = begin / columns; begin < end; ++row) {
      const size_t plane = row / height.windows.size();
      const size_t count = std::min(columns - column, end - begin);
      kernel({x + plane / depth.windows.size() * image_size * element_size,
              y + begin * channels * result_size, channels,
              depth.windows[plane % depth.windows.size()],
              height.windows[row % height.windows.size()], &width.windows[column], count,
              depth.step, height.step, width.step, levels});
      begin += count;
      column = 0;
    }
  }
};

void add_pool(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node, Pool pool,
              double taps) {
  pool.element_size = size_of(node.input(0).dtype());
  const bool has_levels = pool.element_size == 1;
  pool.result_size = size_of(node.output().dtype());
  const bool wants_places = node.op() == Op::ArgMaxPool;
  if (wants_places) {
    pool.kernel = find_maxima;
  } else if (node.op() == Op::MaxPool) {
    pool.kernel = has_levels ? kernels.max_pool_levels : kernels.max_pool;
  } else {
    pool.kernel = has_levels ? kernels.average_pool_levels : kernels.average_pool;
    pool.levels = has_levels ? requantization_of(node) : Requantization{};
  }
  const size_t pixels = static_cast<size_t>(node.output().count()) / pool.channels;
  const auto pixel_bytes = static_cast<double>(pool.channels * pool.element_size);
  const Work work(steps.host(), pixels,
                  (5 + taps * (0.5 + 0.0125 * pixel_bytes)) * static_cast<double>(pixels));
  const sdk::Slot x = steps.read(node.input(0));
  const sdk::Slot y = steps.write(node.output());
  add_step(steps, node, has_levels ? DType::Int8 : node.input(0).dtype(),
           wants_places ? kBaseline : kernels.instruction_set,
           [pool = std::move(pool), work, x, y](const sdk::Frame& frame) {
             work.run(frame.host(), [&](size_t begin, size_t end, uint32_t /*worker*/) {
               pool.run(frame.data<const std::byte>(x), frame.data<std::byte>(y), begin, end);
             });
           });
}

/// The input as [outer, reduced, inner], if it is that and is not empty.
std::optional<AroundAxis> around_reduced_axes(const sdk::Node& node) {
  AroundAxis shape{1, 1, 1};
  for (size_t axis = 0; axis < node.input(0).rank(); ++axis) {
    const auto extent = static_cast<size_t>(node.input(0).extent(axis));
    const bool is_reduced = node.input(0).extent(axis) != node.output().extent(axis);
    if (extent == 0 || (is_reduced && shape.length != 1 && shape.inner != 1)) {
      return std::nullopt;
    }
    (is_reduced ? shape.length : shape.length == 1 ? shape.outer : shape.inner) *= extent;
  }
  return shape;
}

}  // namespace

sdk::Answer supports_pool(const sdk::Node& node) {
  const auto kernel = node.integers("kernel");
  if (kernel.size() > 3) {
    return sdk::decline("there is no kernel for pooling over more than three axes");
  }
  const auto is_huge = [](int64_t taps) { return taps > std::numeric_limits<int32_t>::max(); };
  if (std::ranges::any_of(kernel, is_huge)) {
    return sdk::decline("the window has more than 2^31 taps along an axis");
  }
  double taps = 1;
  for (const int64_t extent : kernel) {
    taps *= static_cast<double>(extent);
  }
  const bool takes_levels = node.op() == Op::MaxPool
                                ? size_of(node.input(0).dtype()) == 1
                                : node.is_quantized() && taps <= kMostAveragedLevels;
  return takes_levels ? sdk::accept() : supports_float32(node);
}

void lower_pool(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  const sdk::Value input = node.input(0);
  const size_t spatial_axes = input.rank() - 2;
  const bool channels_last = node.flag("channels_last");
  const size_t first_axis = channels_last ? 1 : 2;
  const Strides strides = dense_strides(input.shape(), 1);

  Pool pool{.channels = channels_last ? static_cast<size_t>(input.shape().back()) : 1,
            .image_size = static_cast<size_t>(strides[first_axis - 1])};
  double taps = 1;
  for (size_t i = 0; i < spatial_axes; ++i) {
    pool.axes[3 - spatial_axes + i] = plan_axis(node, i, first_axis + i, strides[first_axis + i]);
    taps *= static_cast<double>(node.integers("kernel")[i]);
  }
  add_pool(steps, kernels, node, std::move(pool), taps);
}

sdk::Answer supports_mean_of_levels(const sdk::Node& node) {
  const std::optional<AroundAxis> shape = around_reduced_axes(node);
  if (!shape || shape->length > static_cast<size_t>(kMostAveragedLevels)) {
    return sdk::decline("the int8 mean takes up to 2^23 elements along neighbouring axes");
  }
  return sdk::accept();
}

void lower_mean_of_levels(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  const AroundAxis shape = around_reduced_axes(node).value();
  const auto taps = static_cast<uint32_t>(shape.length);
  Pool pool{.channels = shape.inner, .image_size = shape.length * shape.inner};
  pool.axes[2] = {{{0, taps, taps}}, shape.inner};
  add_pool(steps, kernels, node, std::move(pool), taps);
}

}  // namespace tenon::cpu::vector
