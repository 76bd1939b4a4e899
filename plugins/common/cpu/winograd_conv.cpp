// 3x3 convolution by Winograd's method: tiles of the input are transformed, each of a tile's points
// is a matrix product over the channels, and the products are transformed back. It all happens for
// one block of tiles at a time, which stays in the cache.
#include <array>
#include <span>
#include <string>

#include "conv_shape.hpp"
#include "epilogue.hpp"
#include "matrix_operators.hpp"
#include "panels.hpp"

namespace tenon::cpu {
namespace {

/// The transformed filters are [slab][point][panels of the slab's outputs], which is the order in
/// which they are read, and then a pixel of zeros for the padding.
template <typename T>
struct FilterLayout {
  FilterLayout(const Microkernels<T>& table, const WinogradKernel<T>& kernel,
               const ConvShape& shape)
      : side(kernel.outputs + 2),
        points(side * side),
        panels(table, shape.channels, shape.outputs),
        slab_width(round_up(64, panels.kernel->columns)) {}

  size_t slabs() const { return divide_up(panels.columns, slab_width); }
  Range outputs_of(size_t slab) const {
    return {slab * slab_width, std::min(panels.columns, (slab + 1) * slab_width)};
  }
  Panels<T> panels_of(size_t slab) const {
    return panels.resized(panels.depth, outputs_of(slab).size());
  }
  size_t offset_of(size_t slab) const { return slab * slab_width * panels.depth * points; }
  size_t zeros_offset() const { return points * panels.size(); }

  size_t side;
  size_t points;
  Panels<T> panels;
  size_t slab_width;
};

/// G g G' for the filters of one input channel and up to kLineFloats outputs.
template <typename T>
void transform_filters(const WinogradKernel<T>& kernel, const float* filters, size_t filter_stride,
                       size_t count, T* target, size_t point_stride) {
  using Lanes = std::array<float, kLineFloats>;
  const auto combine = [&](size_t point, const Lanes* taps, size_t stride) {
    const float* factors = kernel.filter_transform[point];
    Lanes sum;
    for (size_t i = 0; i < kLineFloats; ++i) {
      sum[i] =
          factors[0] * taps[0][i] + factors[1] * taps[stride][i] + factors[2] * taps[2 * stride][i];
    }
    return sum;
  };
  std::array<Lanes, 9> taps{};
  for (size_t i = 0; i < count; ++i) {
    for (size_t tap = 0; tap < taps.size(); ++tap) {
      taps[tap][i] = filters[i * filter_stride + tap];
    }
  }
  for (size_t y = 0; y < kernel.outputs + 2; ++y) {
    const std::array row{combine(y, &taps[0], 3), combine(y, &taps[1], 3), combine(y, &taps[2], 3)};
    for (size_t x = 0; x < kernel.outputs + 2; ++x) {
      std::copy_n(combine(x, row.data(), 1).data(), count, target);
      target += point_stride;
    }
  }
}

template <typename T>
Weights<T> pack_filters(sdk::StepBuilder& steps, const sdk::Value& filters,
                        const WinogradKernel<T>& kernel, const FilterLayout<T>& layout) {
  const auto pack = [&kernel, layout](const float* source, T* packed, size_t panel) {
    const size_t channels = layout.panels.depth;
    const Range outputs = layout.panels.columns_of(panel);
    const size_t slab = outputs.begin / layout.slab_width;
    const Panels<T> panels = layout.panels_of(slab);
    for (size_t channel = 0; channel < channels; ++channel) {
      T* row = packed + layout.offset_of(slab) +
               panels.offset(channel, outputs.begin % layout.slab_width);
      for (size_t done = 0; done < outputs.size(); done += kLineFloats) {
        transform_filters(kernel, source + ((outputs.begin + done) * channels + channel) * 9,
                          channels * 9, std::min(kLineFloats, outputs.size() - done), row + done,
                          panels.size());
      }
    }
  };
  return {steps,
          filters,
          layout.panels.layout(kernel.name),
          layout.zeros_offset() + layout.panels.depth,
          layout.panels.count(),
          pack};
}

size_t count_tiles(const ConvShape& shape, size_t outputs) {
  return shape.images * divide_up(shape.height.output, outputs) *
         divide_up(shape.width.output, outputs);
}

bool fits_winograd(const ConvAxis& axis) {
  return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
}

/// The transform that makes a Conv quickest, or null if none applies or pays.
template <typename T>
const WinogradKernel<T>* choose_kernel(const Target& target, const sdk::Node& conv) {
  const ConvShape shape(conv);
  if (!target.allows_winograd || conv.input(0).rank() != 4 || shape.groups != 1 ||
      !conv.input(1).is_constant() || !fits_winograd(shape.height) || !fits_winograd(shape.width)) {
    return nullptr;
  }
  // Times are in multiply-adds of a vector. Fetching the weights overlaps with the arithmetic.
  // A vector of a point takes kTransform.
  const Microkernels<T>& table = target.microkernels_of<T>();
  const auto fetch = static_cast<double>(table.fetch_cost);
  constexpr double kTransform = 10;
  constexpr double kCopy = 4;
  const auto inputs = static_cast<double>(divide_up(shape.channels, table.lanes));
  const auto outputs = static_cast<double>(divide_up(shape.outputs, table.lanes));
  const auto time = [&](size_t points, size_t rows, double overhead) {
    const auto height = static_cast<double>(rows);
    return static_cast<double>(points) *
           (std::max(height, fetch) * outputs * shape.channels + height * overhead);
  };
  const WinogradKernel<T>* best = nullptr;
  double least =
      time(9, shape.output_pixels(), kCopy * static_cast<double>(shape.channels) / table.lanes);
  for (const WinogradKernel<T>& kernel : std::span(table.winograd, table.winograd_count)) {
    const size_t side = kernel.outputs + 2;
    const double cost =
        time(side * side, count_tiles(shape, kernel.outputs), kTransform * (inputs + 2 * outputs));
    if (cost < least) {
      least = cost;
      best = &kernel;
    }
  }
  return best;
}

template <typename T>
class WinogradConv {
 public:
  WinogradConv(sdk::StepBuilder& steps, const Target& target, Nodes chain)
      : shape_(chain[0]),
        kernel_(choose_kernel<T>(target, chain[0])),
        layout_(target.microkernels_of<T>(), *kernel_, shape_),
        tiles_across_(divide_up(shape_.width.output, kernel_->outputs)),
        tiles_down_(divide_up(shape_.height.output, kernel_->outputs)),
        x_(steps.read(chain[0].input(0))),
        weights_(pack_filters(steps, chain[0].input(1), *kernel_, layout_)),
        epilogue_(steps, target, chain) {
    const size_t tiles = count_tiles(shape_, kernel_->outputs);
    const size_t threads =
        threads_for(static_cast<double>(tiles) * layout_.zeros_offset(), target.threads);
    cut_work(target, tiles, threads);
    // The extra line keeps a tile's points out of each other's cache sets.
    input_stride_ = (divide_up(blocks_.largest() * shape_.channels, kLine<T>) | 1) * kLine<T>;
    product_stride_ = (divide_up(blocks_.largest() * layout_.slab_width, kLine<T>) | 1) * kLine<T>;
    tasks_ = Tasks(steps, blocks_.parts() * slabs_.parts(), threads,
                   floats_for<T>(layout_.points * (input_stride_ + product_stride_)));
  }

  std::string kernel() const {
    return std::string(kernel_->name) + '+' + layout_.panels.kernel->name;
  }

  void operator()(const sdk::Frame& frame) const {
    const auto* x = frame.data<const T>(x_);
    const T* filters = weights_.get(frame);
    const Output<T> output = epilogue_.bind(frame);
    tasks_.run<T>(frame, [&](size_t task, T* transformed) {
      const Range tiles = blocks_[task % blocks_.parts()];
      const Range slabs = slabs_[task / blocks_.parts()];
      T* products = transformed + layout_.points * input_stride_;
      transform_inputs(x, filters + layout_.zeros_offset(), tiles, transformed);
      for (size_t slab = slabs.begin; slab < slabs.end; ++slab) {
        multiply(transformed, tiles.size(), filters, slab, products);
        transform_outputs(products, tiles, layout_.outputs_of(slab), output);
      }
    });
  }

 private:
  /// A tile's first pixel in the result.
  struct Corner {
    size_t image;
    size_t y;
    size_t x;
  };

  void cut_work(const Target& target, size_t tiles, size_t threads) {
    // Threads take different tiles while that leaves each enough of them, and else different slabs.
    const size_t tile_rows = layout_.panels.kernel->rows;
    size_t slab_parts = 1;
    while (slab_parts < layout_.slabs() && tiles * slab_parts < threads * 2 * tile_rows) {
      slab_parts *= 2;
    }
    slabs_ = Split(layout_.slabs(), 1, std::min(slab_parts, threads));

    // A block fits the cache, and all threads' blocks take no more room than the larger operand.
    // But each block reads all the filters, so it has enough tiles to hide that in any case.
    const size_t tile_size = layout_.points * (shape_.channels + layout_.slab_width);
    const size_t room =
        shape_.output_pixels() * std::max(shape_.channels, shape_.outputs) / threads;
    const size_t fitting = std::min(target.l2<T>() / 2, room) / tile_size;
    const size_t blocks = divide_up(tiles, std::max(3 * tile_rows, fitting));
    blocks_ = Split(tiles, 1, round_up(blocks, threads / slabs_.parts()));
  }

  Corner corner_of(size_t tile) const {
    const size_t row = tile / tiles_across_;
    return {row / tiles_down_, row % tiles_down_ * kernel_->outputs,
            tile % tiles_across_ * kernel_->outputs};
  }

  void transform_inputs(const T* x, const T* zeros, Range tiles, T* transformed) const {
    std::array<const T*, kMaxWinogradPoints * kMaxWinogradPoints> pixels{};
    for (size_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const Corner corner = corner_of(tile);
      for (size_t i = 0; i < layout_.side; ++i) {
        const auto row = static_cast<size_t>(shape_.height.position(corner.y, i));
        const size_t first = shape_.input_pixel(corner.image, 0, row);
        for (size_t j = 0; j < layout_.side; ++j) {
          const auto column = static_cast<size_t>(shape_.width.position(corner.x, j));
          const bool inside = row < shape_.height.input && column < shape_.width.input;
          pixels[i * layout_.side + j] = inside ? x + (first + column) * shape_.channels : zeros;
        }
      }
      kernel_->transform_input({pixels.data(), shape_.channels,
                                transformed + (tile - tiles.begin) * shape_.channels,
                                input_stride_});
    }
  }

  void multiply(const T* transformed, size_t tiles, const T* filters, size_t slab,
                T* products) const {
    const Panels<T> panels = layout_.panels_of(slab);
    const T* end = filters + layout_.zeros_offset();
    GemmCall<T> call{.a_stride = shape_.channels,
                     .b = filters + layout_.offset_of(slab),
                     .c_stride = layout_.slab_width,
                     .rows = tiles,
                     .depth = shape_.channels};
    for (size_t point = 0; point < layout_.points; ++point) {
      call.a = transformed + point * input_stride_;
      for (size_t column = 0; column < panels.columns; column += call.columns) {
        const size_t size = panels.width_at(column) * call.depth;
        call.c = products + point * product_stride_ + column;
        call.columns = std::min(panels.kernel->columns, panels.columns - column);
        call.upcoming = call.b + size;
        call.upcoming_count = std::min<size_t>(size, end - call.upcoming);
        panels.kernel->run(call);
        call.b += size;
      }
    }
  }

  void transform_outputs(const T* products, Range tiles, Range channels,
                         const Output<T>& output) const {
    const size_t width = shape_.width.output;
    size_t unlinked = corner_of(tiles.begin).x;
    for (size_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const Corner corner = corner_of(tile);
      const size_t row = (corner.image * shape_.height.output + corner.y) * width;
      const WinogradOutputCall<T> call{
          .products = products + (tile - tiles.begin) * layout_.slab_width,
          .point_stride = product_stride_,
          .channels = channels.size(),
          .y = output.at(row + corner.x, channels.begin),
          .row_stride = width * output.stride,
          .pixel_stride = output.stride,
          .height = std::min(kernel_->outputs, shape_.height.output - corner.y),
          .width = std::min(kernel_->outputs, width - corner.x),
          .finish = output.finish_at(row + corner.x, channels.begin)};
      kernel_->transform_output(call);

      const size_t end = corner.x + call.width;
      if (end == width || tile + 1 == tiles.end) {
        for (size_t y = 0; y < call.height; ++y) {
          output.apply_links({row + y * width + unlinked, row + y * width + end}, channels);
        }
        unlinked = 0;
      }
    }
  }

  ConvShape shape_;
  const WinogradKernel<T>* kernel_;
  FilterLayout<T> layout_;
  size_t tiles_across_;
  size_t tiles_down_;
  sdk::Slot x_;
  Weights<T> weights_;
  Epilogue<T> epilogue_;
  Split blocks_;  ///< Of the tiles.
  Split slabs_;
  size_t input_stride_ = 0;  ///< From one point's matrix to the next one's.
  size_t product_stride_ = 0;
  Tasks tasks_;
};

}  // namespace

bool prefers_winograd(const Target& target, const sdk::Node& conv) {
  return with_element_of(conv.output(),
                         [&]<typename T>() { return choose_kernel<T>(target, conv) != nullptr; });
}

void lower_winograd_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  add_step<WinogradConv>(steps, target, chain);
}

}  // namespace tenon::cpu
