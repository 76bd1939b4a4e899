#include <span>
#include <string>
#include <utility>

#include "conv_shape.hpp"
#include "epilogue.hpp"
#include "matrix_operators.hpp"
#include "weights.hpp"

namespace tenon::cpu {
namespace {

const SlidingKernel* find_sliding_kernel(const Microkernels& table, const ConvShape& shape) {
  if (shape.depth.kernel != 1 || shape.width.dilation != 1) {
    return nullptr;
  }
  for (const SlidingKernel& kernel : std::span(table.sliding, table.sliding_count)) {
    if (kernel.width == shape.width.kernel && kernel.stride == shape.width.stride &&
        shape.height.kernel <= kernel.width) {
      return &kernel;
    }
  }
  return nullptr;
}

Weights pack_depthwise(sdk::StepBuilder& steps, const sdk::Value& filters, size_t lanes) {
  const size_t channels = filters.extent(0);
  const size_t taps = sdk::product(filters.shape().subspan(1));
  const auto pack = [=](const float* source, float* packed, size_t) {
    for (size_t channel = 0; channel < channels; ++channel) {
      float* first = packed + channel / lanes * lanes * taps + channel % lanes;
      for (size_t tap = 0; tap < taps; ++tap) {
        first[tap * lanes] = source[channel * taps + tap];
      }
    }
  };
  return {steps, filters, "depthwise " + std::to_string(lanes), round_up(channels, lanes) * taps,
          1,     pack};
}

class DepthwiseConv {
 public:
  DepthwiseConv(sdk::StepBuilder& steps, const Target& target, Nodes chain)
      : shape_(chain[0]),
        microkernels_(target.microkernels),
        sliding_(find_sliding_kernel(*microkernels_, shape_)),
        x_(steps.read(chain[0].input(0))),
        weights_(pack_depthwise(steps, chain[0].input(1), microkernels_->lanes)),
        epilogue_(steps, target, chain) {
    if (shape_.group_outputs() != 1) {
      repeated_ = steps.scratch(shape_.input_pixels() * shape_.outputs * sizeof(float));
    }
    // A multiply-add costs several of a matrix product's, since its operand is seldom reused.
    const double work = 4.0 * shape_.output_pixels() * shape_.outputs * shape_.taps();
    const size_t threads = threads_for(work, target.threads);
    const size_t wanted = threads == 1 ? 1 : 4 * threads;
    rows_ = Split(shape_.output_rows(), 1, wanted);

    // The kernels take one vector of channels at a time, so a span of pixels must stay in the first
    // cache until the other vectors in its lines have had their turn.
    const size_t column_floats = kLineFloats * 4 * (shape_.height.kernel * shape_.width.stride + 1);
    const size_t spans = divide_up(shape_.width.output * column_floats, target.l1_floats);
    spans_ = Split(shape_.width.output, 8, std::max(spans, wanted / rows_.parts()));
    span_tasks_ = Split(spans_.parts(), 1, wanted / rows_.parts());
    const size_t tap_floats = shape_.taps() * sizeof(DepthwiseTap) / sizeof(float);
    tasks_ = Tasks(steps, rows_.parts() * span_tasks_.parts(), threads, tap_floats);
  }

  const char* kernel() const {
    return sliding_ != nullptr ? sliding_->name : microkernels_->depthwise.name;
  }

  void operator()(const sdk::Frame& frame) const {
    const Run run{input(frame), weights_.get(frame), epilogue_.bind(frame)};
    tasks_.run(frame, [&](size_t task, float* scratch) {
      const Range rows = rows_[task / span_tasks_.parts()];
      const Range spans = span_tasks_[task % span_tasks_.parts()];
      for (size_t row = rows.begin; row < rows.end; ++row) {
        for (size_t span = spans.begin; span < spans.end; ++span) {
          convolve(run, row, spans_[span], reinterpret_cast<DepthwiseTap*>(scratch));
        }
      }
    });
  }

 private:
  struct Run {
    const float* x;
    const float* weights;
    Output output;
  };

  /// With a channel multiplier, each channel is first repeated that often.
  const float* input(const sdk::Frame& frame) const {
    const auto* x = frame.data<const float>(x_);
    const size_t multiplier = shape_.group_outputs();
    if (multiplier == 1) {
      return x;
    }
    auto* repeated = frame.data<float>(repeated_);
    const size_t count = shape_.input_pixels() * shape_.channels;
    for (size_t i = 0; i < count; ++i) {
      std::fill_n(repeated + i * multiplier, multiplier, x[i]);
    }
    return repeated;
  }

  void convolve(const Run& run, size_t index, Range windows, DepthwiseTap* taps) const {
    const ConvRow row = shape_.row(index);
    const size_t first_pixel = index * shape_.width.output;
    if (sliding_ != nullptr && shape_.depth.taps_inside(row.z).size() != 0 &&
        shape_.height.taps_inside(row.y).size() != 0 && shape_.width.input != 0) {
      slide(run, row, first_pixel, windows);
    } else {
      const Range whole = within(shape_.width.whole_windows(), windows);
      for (size_t window = windows.begin; window < windows.end;) {
        const size_t end = window == whole.begin ? std::max(whole.end, window + 1) : window + 1;
        sum_taps(run, row, first_pixel, {window, end}, taps);
        window = end;
      }
    }
    run.output.apply_links({first_pixel + windows.begin, first_pixel + windows.end},
                           {0, shape_.outputs});
  }

  const float* input_row(const Run& run, const ConvRow& row, size_t tap_z, size_t tap_y) const {
    const size_t pixel = shape_.input_pixel(row.image, shape_.depth.position(row.z, tap_z),
                                            shape_.height.position(row.y, tap_y));
    return run.x + pixel * shape_.outputs;
  }

  void slide(const Run& run, const ConvRow& row, size_t first_pixel, Range windows) const {
    const Range inside = shape_.height.taps_inside(row.y);
    SlidingCall call{
        .height = inside.size(),
        .width = shape_.width.input,
        .first = shape_.width.position(windows.begin, 0),
        .x_stride = shape_.outputs,
        .weights = run.weights + inside.begin * shape_.width.kernel * microkernels_->lanes,
        .taps = shape_.taps(),
        .y = run.output.at(first_pixel + windows.begin, 0),
        .y_stride = shape_.outputs,
        .pixels = windows.size(),
        .channels = shape_.outputs,
        .finish = run.output.finish_at(first_pixel + windows.begin, 0)};
    for (size_t i = 0; i < inside.size(); ++i) {
      call.rows[i] = input_row(run, row, 0, inside.begin + i);
    }
    sliding_->run(call);
  }

  /// For windows that have the same taps inside the input.
  void sum_taps(const Run& run, const ConvRow& row, size_t first_pixel, Range windows,
                DepthwiseTap* taps) const {
    const Range along_z = shape_.depth.taps_inside(row.z);
    const Range along_y = shape_.height.taps_inside(row.y);
    const Range along_x = shape_.width.taps_inside(windows.begin);
    size_t count = 0;
    for (size_t z = along_z.begin; z < along_z.end; ++z) {
      for (size_t y = along_y.begin; y < along_y.end; ++y) {
        const float* pixels = input_row(run, row, z, y);
        for (size_t x = along_x.begin; x < along_x.end; ++x) {
          taps[count++] = {pixels + shape_.width.position(windows.begin, x) * shape_.outputs,
                           (z * shape_.height.kernel + y) * shape_.width.kernel + x};
        }
      }
    }
    microkernels_->depthwise.run({.inside = taps,
                                  .inside_count = count,
                                  .x_stride = shape_.width.stride * shape_.outputs,
                                  .weights = run.weights,
                                  .taps = shape_.taps(),
                                  .y = run.output.at(first_pixel + windows.begin, 0),
                                  .y_stride = shape_.outputs,
                                  .pixels = windows.size(),
                                  .channels = shape_.outputs,
                                  .finish = run.output.finish_at(first_pixel + windows.begin, 0)});
  }

  ConvShape shape_;
  const Microkernels* microkernels_;
  const SlidingKernel* sliding_;
  sdk::Slot x_;
  sdk::Slot repeated_;
  Weights weights_;
  Epilogue epilogue_;
  Split rows_;
  Split spans_;       ///< Of a row's pixels.
  Split span_tasks_;  ///< Of the spans, where there are too few rows for the threads.
  Tasks tasks_;
};

}  // namespace

void lower_depthwise_conv(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  DepthwiseConv step(steps, target, chain);
  const char* kernel = step.kernel();
  steps.add(kernel, DType::Float32, chain, std::move(step));
}

}  // namespace tenon::cpu
