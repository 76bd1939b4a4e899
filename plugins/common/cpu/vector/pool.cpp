// MaxPool and AveragePool. Every case runs as three spatial axes with channels last: missing axes
// have extent 1, and with channels first each channel is an image of its own.
#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "axes.hpp"
#include "families.hpp"

namespace tenon::cpu::vector {
namespace {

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

struct Pool {
  void (*kernel)(const PoolPass& pass);
  std::array<PoolAxis, 3> axes;
  size_t channels;
  size_t image_size;

  /// Pools the pixels from `begin` to `end` of the whole result.
  void run(const float* x, float* y, size_t begin, size_t end) const {
    const auto& [depth, height, width] = axes;
    const size_t columns = width.windows.size();
    size_t column = begin % columns;
    for (size_t row = begin / columns; begin < end; ++row) {
      const size_t plane = row / height.windows.size();
      const size_t count = std::min(columns - column, end - begin);
      kernel({x + plane / depth.windows.size() * image_size, y + begin * channels, channels,
              depth.windows[plane % depth.windows.size()],
              height.windows[row % height.windows.size()], &width.windows[column], count,
              depth.step, height.step, width.step});
      begin += count;
      column = 0;
    }
  }
};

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
  return supports_float32(node);
}

void lower_pool(sdk::StepBuilder& steps, const Kernels& kernels, const sdk::Node& node) {
  const sdk::Value input = node.input(0);
  const size_t spatial_axes = input.rank() - 2;
  const bool channels_last = node.flag("channels_last");
  const size_t first_axis = channels_last ? 1 : 2;
  const Strides strides = dense_strides(input.shape(), 1);

  Pool pool{.kernel = node.op() == Op::MaxPool ? kernels.max_pool : kernels.average_pool,
            .channels = channels_last ? static_cast<size_t>(input.shape().back()) : 1,
            .image_size = static_cast<size_t>(strides[first_axis - 1])};
  double taps = 1;
  for (size_t i = 0; i < spatial_axes; ++i) {
    pool.axes[3 - spatial_axes + i] = plan_axis(node, i, first_axis + i, strides[first_axis + i]);
    taps *= static_cast<double>(node.integers("kernel")[i]);
  }
  const size_t pixels = static_cast<size_t>(node.output().count()) / pool.channels;
  const double nanoseconds_per_pixel = 5 + taps * (0.5 + 0.05 * static_cast<double>(pool.channels));
  const Work work(steps.host(), pixels, nanoseconds_per_pixel * static_cast<double>(pixels));
  const sdk::Slot x = steps.read(input);
  const sdk::Slot y = steps.write(node.output());
  add_step(steps, node, DType::Float32, kernels.instruction_set,
           [pool = std::move(pool), work, x, y](const sdk::Frame& frame) {
             work.run(frame.host(), [&](size_t begin, size_t end, uint32_t /*worker*/) {
               pool.run(frame.data<const float>(x), frame.data<float>(y), begin, end);
             });
           });
}

}  // namespace tenon::cpu::vector
