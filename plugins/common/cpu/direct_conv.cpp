#include "direct_conv.hpp"

#include "matrix_operators.hpp"
#include "narrow_conv.hpp"

namespace tenon::cpu {
namespace {

/// Copies windows of the input into rows of a matrix. It works in segments: runs of taps whose
/// channels are adjacent in memory. With few channels, as in a first layer, that is what keeps the
/// copies long.
template <typename T>
class WindowCopier {
 public:
  WindowCopier(const ConvShape& shape, const Microkernels<T>& microkernels)
      : shape_(shape),
        copy_(microkernels.copy),
        channels_(shape.group_channels()),
        segment_taps_(shape.has_adjacent_taps() ? shape.width.kernel : 1) {}

  void copy(const T* x, const Block& block, T* target, size_t stride) const {
    const size_t width = shape_.width.output;
    for (size_t pixel = block.rows.begin; pixel < block.rows.end;) {
      const size_t first = pixel % width;
      const Range windows{first, std::min(width, first + block.rows.end - pixel)};
      copy_row(x + block.batch * channels_, shape_.row(pixel / width), windows, block.depth,
               target + (pixel - block.rows.begin) * stride, stride);
      pixel += windows.size();
    }
  }

 private:
  void copy_row(const T* x, const ConvRow& row, Range windows, Range depth, T* target,
                size_t stride) const {
    const size_t length = segment_taps_ * channels_;
    const size_t first_tap = depth.begin / length * segment_taps_;
    size_t tap_x = first_tap % shape_.width.kernel;
    size_t tap_y = first_tap / shape_.width.kernel % shape_.height.kernel;
    size_t tap_z = first_tap / shape_.width.kernel / shape_.height.kernel;
    for (size_t k = first_tap * channels_; k < depth.end; k += length) {
      const Range part{std::max(k, depth.begin) - k, std::min(length, depth.end - k)};
      T* to = target + (k + part.begin - depth.begin);
      const auto z = static_cast<size_t>(shape_.depth.position(row.z, tap_z));
      const auto y = static_cast<size_t>(shape_.height.position(row.y, tap_y));
      if (z < shape_.depth.input && y < shape_.height.input) {
        const T* from = x + shape_.input_pixel(row.image, z, y) * shape_.channels;
        copy_segment(from, tap_x, part, windows, to, stride);
      } else {
        for (size_t i = 0; i < windows.size(); ++i) {
          std::fill_n(to + i * stride, part.size(), 0.0F);
        }
      }
      tap_x += segment_taps_;
      if (tap_x == shape_.width.kernel) {
        tap_x = 0;
        tap_y = tap_y + 1 == shape_.height.kernel ? 0 : tap_y + 1;
        tap_z += tap_y == 0 ? 1 : 0;
      }
    }
  }

  /// Copies elements `part` of the segment that begins at `tap`, for each of `windows`.
  void copy_segment(const T* row, size_t tap, Range part, Range windows, T* target,
                    size_t stride) const {
    const ConvAxis& axis = shape_.width;
    const auto source = [&](size_t window, size_t offset) {
      return row + (axis.position(window, tap) * static_cast<ptrdiff_t>(shape_.channels) +
                    static_cast<ptrdiff_t>(offset));
    };
    const auto copy_edge = [&](Range edge) {
      for (size_t window = edge.begin; window < edge.end; ++window) {
        T* to = target + (window - windows.begin) * stride;
        const Range taps = steps_inside(axis.position(window, tap), 1, segment_taps_, axis.input);
        const Range real = within({taps.begin * channels_, taps.end * channels_}, part);
        std::fill_n(to, part.size(), 0.0F);
        if (real.size() != 0) {
          std::copy_n(source(window, real.begin), real.size(), to + (real.begin - part.begin));
        }
      }
    };
    const Range whole = within(segment_taps_ == 1 ? axis.windows_inside(tap) : whole_, windows);
    copy_edge({windows.begin, whole.begin});
    if (whole.size() != 0) {
      copy_({source(whole.begin, part.begin), axis.stride * shape_.channels,
             target + (whole.begin - windows.begin) * stride, stride, whole.size(), part.size()});
    }
    copy_edge({whole.end, windows.end});
  }

  const ConvShape& shape_;
  void (*copy_)(const CopyCall<T>&);
  size_t channels_;
  size_t segment_taps_;
  Range whole_ = shape_.width.whole_windows();
};

template <typename T>
Weights<T> pack_filters(sdk::StepBuilder& steps, const sdk::Value& filters, const ConvShape& shape,
                        const Panels<T>& panels) {
  const size_t taps = shape.taps();
  if (taps == 1) {
    return panels.pack_matrices(steps, filters, shape.groups, true);
  }
  const auto pack = [panels, taps](const float* source, T* packed, size_t part) {
    const size_t group = part / panels.count();
    const size_t channels = panels.depth / taps;
    for (size_t tap = 0; tap < taps; ++tap) {
      panels.pack({source + group * panels.columns * panels.depth + tap, taps, panels.depth},
                  {tap * channels, (tap + 1) * channels}, part % panels.count(),
                  packed + group * panels.size());
    }
  };
  return {steps,
          filters,
          panels.layout("filters"),
          shape.groups * panels.size(),
          shape.groups * panels.count(),
          pack};
}

template <typename T>
class DirectStep {
 public:
  DirectStep(sdk::StepBuilder& steps, const Target& target, Nodes chain)
      : x_(steps.read(chain[0].input(0))),
        conv_(steps, target, chain[0]),
        epilogue_(steps, target, chain),
        tasks_(conv_.make_tasks(steps)) {}

  std::string kernel() const { return conv_.kernel(); }

  void operator()(const sdk::Frame& frame) const {
    const typename DirectConv<T>::Data data{frame.data<const T>(x_), 0, conv_.weights(frame),
                                            epilogue_.bind(frame)};
    tasks_.run<T>(frame, [&](size_t task, T* scratch) { conv_.compute_task(data, task, scratch); });
  }

 private:
  sdk::Slot x_;
  DirectConv<T> conv_;
  Epilogue<T> epilogue_;
  Tasks tasks_;
};

}  // namespace

template <typename T>
DirectConv<T>::DirectConv(sdk::StepBuilder& steps, const Target& target, const sdk::Node& node)
    : shape_(node),
      panels_(Panels<T>::or_columns(
          target.microkernels_of<T>(), shape_.taps() * shape_.group_channels(),
          shape_.group_outputs(),
          shape_.group_channels() * (shape_.has_adjacent_taps() ? shape_.width.kernel : 1))),
      weights_(pack_filters(steps, node.input(1), shape_, panels_)) {
  if (!shape_.is_pointwise() && panels_.depth != 0) {
    // Beside a few vectors of outputs the copy is a large share of the work. Without it, each row
    // of the result reads all the weights, so they must stay in the cache.
    const bool is_narrow = panels_.columns <= 8 * target.microkernels_of<T>().lanes &&
                           shape_.groups * panels_.size() <= target.l2<T>() * 5 / 8;
    method_ =
        is_narrow || (shape_.groups > 1 && panels_.count() == 1) ? Method::Narrow : Method::Windows;
  }
  if (method_ != Method::Narrow) {
    product_ = Product<T>(
        target, {shape_.groups, shape_.output_pixels(), panels_, method_ == Method::Windows});
    return;
  }
  const auto work = static_cast<double>(shape_.output_pixels() * shape_.groups);
  threads_ = threads_for(work * panels_.size(), target.threads);
  const size_t most_pixels = std::max<size_t>(48, target.l2<T>() / 8 / shape_.outputs);
  const size_t row_parts = Split::at_most(shape_.output_rows(), 1,
                                          std::max<size_t>(6, most_pixels / shape_.width.output))
                               .parts();
  rows_ = Split(shape_.output_rows(), 1, round_up(row_parts, threads_));
  spans_ = Split(shape_.width.output, panels_.kernel->rows,
                 std::max(divide_up(shape_.width.output, most_pixels), threads_ / rows_.parts()));
}

template <typename T>
std::string DirectConv<T>::kernel() const {
  const char* prefix = method_ == Method::Windows ? "windows+" : "segments+";
  return std::string(method_ == Method::Pointwise ? "" : prefix) + panels_.kernel->name;
}

template <typename T>
size_t DirectConv<T>::scratch_size() const {
  return method_ == Method::Narrow ? NarrowConv<T>::scratch_size(shape_) : product_.scratch_size();
}

template <typename T>
Tasks DirectConv<T>::make_tasks(sdk::StepBuilder& steps) const {
  if (method_ == Method::Narrow) {
    return {steps, rows_.parts() * spans_.parts(), threads_, floats_for<T>(scratch_size())};
  }
  return product_.make_tasks(steps);
}

template <typename T>
void DirectConv<T>::compute_task(const Data& data, size_t task, T* scratch) const {
  if (method_ == Method::Narrow) {
    NarrowConv<T>(shape_, panels_, data.x, data.weights, data.output)
        .compute(rows_[task / spans_.parts()], spans_[task % spans_.parts()], scratch);
  } else {
    compute_block(data, product_.block_of(task), scratch);
  }
}

template <typename T>
void DirectConv<T>::compute_block(const Data& data, const Block& whole, T* scratch) const {
  product_.compute(whole, scratch, data.output, [&](const Block& block, T* windows, T*) {
    Operands<T> operands{.a = windows,
                         .a_stride = product_.copy_stride(),
                         .b = data.weights + block.batch * panels_.size(),
                         .panels = panels_,
                         .b_depth = block.depth.begin,
                         .b_column = block.columns.begin,
                         .first_column = block.batch * panels_.columns};
    if (method_ == Method::Windows) {
      WindowCopier(shape_, *panels_.microkernels).copy(data.x, block, windows, operands.a_stride);
    } else {
      operands.a_stride = shape_.channels;
      operands.a = data.x + (block.rows.begin - data.first_pixel) * shape_.channels +
                   block.batch * panels_.depth + block.depth.begin;
    }
    return operands;
  });
}

template <typename T>
void DirectConv<T>::compute_rows(const Data& data, Range rows, T* scratch) const {
  const size_t width = shape_.width.output;
  if (method_ == Method::Narrow) {
    NarrowConv<T>(shape_, panels_, data.x, data.weights, data.output)
        .compute(rows, {0, width}, scratch);
    return;
  }
  const Range pixels{rows.begin * width, rows.end * width};
  const Split blocks = Split::at_most(pixels.size(), 1, product_.block_rows());
  for (size_t part = 0; part < blocks.parts(); ++part) {
    const Range block{pixels.begin + blocks[part].begin, pixels.begin + blocks[part].end};
    for (size_t group = 0; group < shape_.groups; ++group) {
      compute_block(data, {group, block, {0, shape_.group_outputs()}}, scratch);
    }
  }
}

void lower_direct_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  add_step<DirectStep>(steps, target, chain);
}

TENON_INSTANTIATE_FOR_ELEMENTS(DirectConv);

}  // namespace tenon::cpu
