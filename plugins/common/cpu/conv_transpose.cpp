// A span of the result starts as the bias. Each tap then adds a product whose rows are the input's
// pixels and land a stride apart, so nothing is copied and no zero is multiplied.
#include <string>
#include <utility>

#include "conv_shape.hpp"
#include "depthwise_conv.hpp"
#include "epilogue.hpp"
#include "matrix_operators.hpp"
#include "panels.hpp"

namespace tenon::cpu {
namespace {

/// A matrix for each tap and group, in that order.
Weights<float> pack_filters(sdk::StepBuilder& steps, const sdk::Value& filters,
                            const ConvShape& shape, const Panels<float>& panels) {
  const size_t taps = shape.taps();
  const size_t groups = shape.groups;
  const auto pack = [panels, taps, groups](const float* source, float* packed, size_t matrix) {
    const size_t channel_stride = panels.columns * taps;
    source += matrix % groups * panels.depth * channel_stride + matrix / groups;
    for (size_t panel = 0; panel < panels.count(); ++panel) {
      panels.pack({source, channel_stride, taps}, {0, panels.depth}, panel,
                  packed + matrix * panels.size());
    }
  };
  return {steps,         filters, panels.layout("taps"), taps * groups * panels.size(),
          taps * groups, pack};
}

/// The input position that a tap carries to `output`; `axis.input` or more if there is none.
size_t source_of(const ConvAxis& axis, size_t output, size_t tap) {
  const ptrdiff_t distance = static_cast<ptrdiff_t>(output) - axis.position(0, tap);
  return distance >= 0 && distance % axis.stride == 0 ? distance / axis.stride : axis.input;
}

class ConvTranspose {
 public:
  ConvTranspose(sdk::StepBuilder& steps, const Target& target, Nodes chain)
      : shape_(chain[0]),
        panels_(Panels<float>::or_columns(*target.microkernels, shape_.group_channels(),
                                          shape_.group_outputs(), shape_.group_channels())),
        x_(steps.read(chain[0].input(0))),
        is_depthwise_(shape_.groups > 1 && panels_.depth == 1 && panels_.columns == 1),
        weights_(is_depthwise_ ? DepthwiseConv<float>::pack(steps, chain[0].input(1),
                                                            target.microkernels->lanes)
                               : pack_filters(steps, chain[0].input(1), shape_, panels_)),
        epilogue_(steps, target, chain, Placement::BiasOnly) {
    const double work = static_cast<double>(shape_.input_pixels() * shape_.taps()) *
                        static_cast<double>(shape_.groups * panels_.size());
    const size_t threads = threads_for(work, target.threads);
    const size_t unit = panels_.kernel->rows * std::min(shape_.width.stride, shape_.width.output);
    const size_t most =
        std::max(4 * unit, target.l2_floats / 4 / (shape_.outputs + shape_.channels));
    spans_ = Split(
        shape_.width.output, unit,
        std::max(divide_up(shape_.width.output, most), divide_up(threads, shape_.output_rows())));
    tasks_ = Tasks(steps, shape_.output_rows() * spans_.parts(), threads, 0);
  }

  std::string kernel() const {
    return std::string("taps+") +
           (is_depthwise_ ? panels_.microkernels->depthwise.name : panels_.kernel->name);
  }

  void operator()(const sdk::Frame& frame) const {
    const auto* x = frame.data<const float>(x_);
    const float* weights = weights_.get(frame);
    const Output<float> output = epilogue_.bind(frame);
    tasks_.run(frame, [&](size_t task, float*) {
      const size_t row = task / spans_.parts();
      const Range span = spans_[task % spans_.parts()];
      const size_t first = row * shape_.width.output + span.begin;
      if (output.finish.bias != nullptr) {
        panels_.microkernels->copy({output.finish.bias, 0, output.at(first, 0), shape_.outputs,
                                    span.size(), shape_.outputs});
      } else {
        std::fill_n(output.at(first, 0), span.size() * shape_.outputs, 0.0F);
      }
      add_rows(x, weights, shape_.row(row), span, output.at(first, 0));
      output.apply_links({first, first + span.size()}, {0, shape_.outputs});
    });
  }

 private:
  void add_rows(const float* x, const float* weights, const ConvRow& row, Range span,
                float* result) const {
    const size_t tap_floats =
        is_depthwise_ ? panels_.microkernels->lanes : shape_.groups * panels_.size();
    for (size_t tap_z = 0; tap_z < shape_.depth.kernel; ++tap_z) {
      for (size_t tap_y = 0; tap_y < shape_.height.kernel; ++tap_y) {
        const size_t z = source_of(shape_.depth, row.z, tap_z);
        const size_t y = source_of(shape_.height, row.y, tap_y);
        if (z >= shape_.depth.input || y >= shape_.height.input) {
          continue;
        }
        const float* pixels = x + shape_.input_pixel(row.image, z, y) * shape_.channels;
        const size_t first_tap = (tap_z * shape_.height.kernel + tap_y) * shape_.width.kernel;
        for (size_t tap = 0; tap < shape_.width.kernel; ++tap) {
          add_tap(pixels, weights + (first_tap + tap) * tap_floats, tap, span, result);
        }
      }
    }
  }

  void add_tap(const float* pixels, const float* weights, size_t tap, Range span,
               float* result) const {
    const ConvAxis& axis = shape_.width;
    const auto begin = static_cast<ptrdiff_t>(span.begin);
    const Range sources =
        steps_inside(axis.position(0, tap) - begin, axis.stride, axis.input, span.size());
    if (sources.size() == 0) {
      return;
    }
    result += (axis.position(sources.begin, tap) - begin) * shape_.outputs;
    pixels += sources.begin * shape_.channels;
    if (is_depthwise_) {
      const DepthwiseTap<float> only{pixels, 0};
      panels_.microkernels->depthwise.run({&only,
                                           1,
                                           shape_.channels,
                                           weights,
                                           shape_.taps(),
                                           result,
                                           axis.stride * shape_.outputs,
                                           sources.size(),
                                           shape_.outputs,
                                           {.addend = result}});
      return;
    }
    GemmCall<float> call{.a_stride = shape_.channels,
                         .c_stride = axis.stride * shape_.outputs,
                         .rows = sources.size(),
                         .depth = panels_.depth};
    for (size_t group = 0; group < shape_.groups; ++group) {
      call.a = pixels + group * panels_.depth;
      for (size_t column = 0; column < panels_.columns; column += call.columns) {
        call.b = weights + group * panels_.size() + panels_.offset(0, column);
        call.c = result + group * panels_.columns + column;
        call.columns = std::min(panels_.kernel->columns, panels_.columns - column);
        call.finish.addend = call.c;
        panels_.kernel->run(call);
      }
    }
  }

  ConvShape shape_;
  Panels<float> panels_;
  sdk::Slot x_;
  bool is_depthwise_;
  Weights<float> weights_;
  Epilogue<float> epilogue_;
  Split spans_;  ///< Of a row of the result.
  Tasks tasks_;
};

}  // namespace

void lower_conv_transpose(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  ConvTranspose step(steps, target, chain);
  std::string kernel = step.kernel();
  steps.add(std::move(kernel), DType::Float32, chain, std::move(step));
}

}  // namespace tenon::cpu
