#include "depthwise_conv.hpp"

#include <bit>
#include <span>
#include <string>

#include "matrix_operators.hpp"

namespace tenon::cpu {
namespace {

template <typename T>
const SlidingKernel<T>* find_sliding_kernel(const Microkernels<T>& table, const ConvShape& shape) {
  const ConvAxis& width = shape.width;
  if (shape.depth.kernel != 1 || shape.height.kernel > kMaxSlidingHeight ||
      (width.dilation != 1 && width.stride != 1)) {
    return nullptr;
  }
  const size_t group = shape.group_channels();
  for (const SlidingKernel<T>& kernel : std::span(table.sliding, table.sliding_count)) {
    if (kernel.width == width.kernel && kernel.stride == width.stride &&
        group >= kernel.least_group && group <= kernel.most_group) {
      return &kernel;
    }
  }
  return nullptr;
}

template <typename T>
class DepthwiseStep {
 public:
  DepthwiseStep(sdk::StepBuilder& steps, const Target& target, Nodes chain)
      : conv_(steps, target, chain[0]),
        x_(steps.read(chain[0].input(0))),
        epilogue_(steps, target, chain) {
    const ConvShape& shape = conv_.shape();
    if (shape.outputs != shape.channels) {
      repeated_ = steps.scratch(shape.input_pixels() * shape.outputs * sizeof(T));
    }
    // A multiply-add costs several of a matrix product's, since its operand is seldom reused.
    const double work =
        (3.0 + shape.group_channels()) * shape.output_pixels() * shape.outputs * shape.taps();
    const size_t threads = threads_for(work, target.threads);
    // A span's pixels are still in the cache when the epilogue's links get them.
    const size_t spans = divide_up(shape.width.output * shape.outputs, target.l2<T>() / 8);
    spans_ = Split(shape.width.output, 8, std::max(spans, divide_up(threads, shape.output_rows())));
    shares_ = Split(shape.output_rows() * spans_.parts(), 1, threads);
    tasks_ = Tasks(steps, shares_.parts(), threads, floats_for<T>(conv_.scratch_size()));
  }

  const char* kernel() const { return conv_.kernel(); }

  void operator()(const sdk::Frame& frame) const {
    const typename DepthwiseConv<T>::Data data{input(frame), kAllRows, conv_.weights(frame),
                                               epilogue_.bind(frame)};
    tasks_.run<T>(frame, [&](size_t task, T* scratch) {
      const Range share = shares_[task];
      for (size_t i = share.begin; i < share.end; ++i) {
        conv_.compute(data, i / spans_.parts(), spans_[i % spans_.parts()], scratch);
      }
    });
  }

 private:
  /// With a channel multiplier, each channel is first repeated that often.
  const T* input(const sdk::Frame& frame) const {
    const auto* x = frame.data<const T>(x_);
    const size_t multiplier = conv_.shape().outputs / conv_.shape().channels;
    if (multiplier == 1) {
      return x;
    }
    auto* repeated = frame.data<T>(repeated_);
    const size_t count = conv_.shape().input_pixels() * conv_.shape().channels;
    for (size_t i = 0; i < count; ++i) {
      std::fill_n(repeated + i * multiplier, multiplier, x[i]);
    }
    return repeated;
  }

  DepthwiseConv<T> conv_;
  sdk::Slot x_;
  sdk::Slot repeated_;
  Epilogue<T> epilogue_;
  Split spans_;   ///< Of a row's pixels.
  Split shares_;  ///< Of all the rows' spans.
  Tasks tasks_;
};

}  // namespace

template <typename T>
Weights<T> DepthwiseConv<T>::pack(sdk::StepBuilder& steps, const sdk::Value& filters,
                                  size_t lanes) {
  const size_t channels = filters.extent(0);
  const size_t taps = sdk::product(filters.shape().subspan(1));
  const size_t group = filters.extent(1);
  const size_t width = filters.shape().back();
  const auto fill = [=](const float* source, T* packed, size_t) {
    for (size_t channel = 0; channel < channels; ++channel) {
      T* first = packed + channel / lanes * lanes * taps + channel % lanes;
      for (size_t tap = 0; tap < taps; ++tap) {
        const size_t member = tap / (taps / group);
        const size_t row = tap % (taps / group) / width;
        first[((row * group + member) * width + tap % width) * lanes] =
            source[channel * taps + tap];
      }
    }
  };
  return {steps,
          filters,
          "depthwise " + std::to_string(lanes) + 'x' + std::to_string(sizeof(T)),
          round_up(channels, lanes) * taps,
          1,
          fill};
}

template <typename T>
DepthwiseConv<T>::DepthwiseConv(sdk::StepBuilder& steps, const Target& target,
                                const sdk::Node& node)
    : shape_(node),
      microkernels_(&target.microkernels_of<T>()),
      sliding_(find_sliding_kernel(*microkernels_, shape_)),
      whole_windows_(shape_.width.whole_windows()),
      centred_windows_(shape_.width.windows_inside(shape_.width.kernel / 2)),
      weights_(pack(steps, node.input(1), microkernels_->lanes)) {}

template <typename T>
const char* DepthwiseConv<T>::kernel() const {
  return sliding_ != nullptr ? sliding_->name : microkernels_->depthwise.name;
}

template <typename T>
void DepthwiseConv<T>::compute(const Data& data, size_t row_index, Range windows,
                               T* scratch) const {
  auto* taps = reinterpret_cast<DepthwiseTap<T>*>(scratch);
  const ConvRow row = shape_.row(row_index);
  const size_t first_pixel = row_index * shape_.width.output;
  const bool slides = sliding_ != nullptr && shape_.depth.taps_inside(row.z).size() != 0;
  const Range together = slides ? centred_windows_ : whole_windows_;
  for (size_t window = windows.begin; window < windows.end;) {
    const Range run{window, std::min(window + alike_from(window, together), windows.end)};
    if (slides && within(run, together).size() != 0) {
      slide(data, row, first_pixel, run);
    } else {
      sum_taps(data, row, first_pixel, run, taps);
    }
    window = run.end;
  }
  data.output.apply_links({first_pixel + windows.begin, first_pixel + windows.end},
                          {0, shape_.outputs});
}

template <typename T>
const T* DepthwiseConv<T>::input_row(const Data& data, const ConvRow& row, size_t tap_z,
                                     size_t tap_y) const {
  const size_t index = shape_.input_row(row.image, shape_.depth.position(row.z, tap_z),
                                        shape_.height.position(row.y, tap_y));
  return data.x + index % data.ring_rows * shape_.width.input * shape_.outputs;
}

template <typename T>
void DepthwiseConv<T>::slide(const Data& data, const ConvRow& row, size_t first_pixel,
                             Range windows) const {
  const Range inside = shape_.height.taps_inside(row.y);
  const ConvAxis& axis = shape_.width;
  const size_t group = shape_.group_channels();
  // Windows that are a dilation apart slide over pixels that are too.
  const size_t step = axis.dilation;
  for (size_t window = windows.begin; window < std::min(windows.begin + step, windows.end);
       ++window) {
    const auto middle = static_cast<size_t>(axis.position(window, axis.kernel / 2));
    const size_t phase = middle % step;
    SlidingCall<T> call{
        .height = inside.size(),
        .width = divide_up(axis.input - phase, step),
        .first = static_cast<ptrdiff_t>(middle / step - axis.kernel / 2),
        .x_stride = step * shape_.outputs,
        .weights = data.weights + inside.begin * group * axis.kernel * microkernels_->lanes,
        .taps = shape_.taps(),
        .y = data.output.at(first_pixel + window, 0),
        .y_stride = step * shape_.outputs,
        .pixels = divide_up(windows.end - window, step),
        .channels = shape_.outputs,
        .finish = data.output.finish_at(first_pixel + window, 0),
        .group = group};
    for (size_t i = 0; i < inside.size(); ++i) {
      call.rows[i] = input_row(data, row, 0, inside.begin + i) + phase * shape_.outputs;
    }
    sliding_->run(call);
  }
}

/// For windows that have the same taps inside the input.
template <typename T>
void DepthwiseConv<T>::sum_taps(const Data& data, const ConvRow& row, size_t first_pixel,
                                Range windows, DepthwiseTap<T>* taps) const {
  const Range along_z = shape_.depth.taps_inside(row.z);
  const Range along_y = shape_.height.taps_inside(row.y);
  const Range along_x = shape_.width.taps_inside(windows.begin);
  size_t count = 0;
  for (size_t z = along_z.begin; z < along_z.end; ++z) {
    for (size_t y = along_y.begin; y < along_y.end; ++y) {
      const T* pixels = input_row(data, row, z, y);
      for (size_t x = along_x.begin; x < along_x.end; ++x) {
        taps[count++] = {pixels + shape_.width.position(windows.begin, x) * shape_.outputs,
                         (z * shape_.height.kernel + y) * shape_.width.kernel + x};
      }
    }
  }
  microkernels_->depthwise.run({.inside = taps,
                                .inside_count = count,
                                .x_stride = shape_.width.stride * shape_.outputs,
                                .weights = data.weights,
                                .taps = shape_.taps(),
                                .y = data.output.at(first_pixel + windows.begin, 0),
                                .y_stride = shape_.outputs,
                                .pixels = windows.size(),
                                .channels = shape_.outputs,
                                .finish = data.output.finish_at(first_pixel + windows.begin, 0)});
}

bool mixes_in_vectors(const Target& target, const sdk::Node& conv) {
  const ConvShape shape(conv);
  const ConvAxis& width = shape.width;
  // Only the sliding kernels mix channels, so they must take every window.
  return shape.groups > 1 && shape.channels == shape.outputs && conv.input(0).rank() <= 4 &&
         std::has_single_bit(shape.group_channels()) &&
         width.windows_inside(width.kernel / 2).size() == width.output &&
         with_element_of(conv.output(), [&]<typename T>() {
           return find_sliding_kernel(target.microkernels_of<T>(), shape) != nullptr;
         });
}

void lower_depthwise_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  add_step<DepthwiseStep>(steps, target, chain);
}

TENON_INSTANTIATE_FOR_ELEMENTS(DepthwiseConv);

}  // namespace tenon::cpu
