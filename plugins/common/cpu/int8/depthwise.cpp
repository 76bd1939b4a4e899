// 8-bit convolution with one input and one output channel in each group.
#include <algorithm>
#include <string>
#include <utility>

#include "extremes.hpp"
#include "product.hpp"
#include "products.hpp"

namespace tenon::cpu::int8 {
namespace {

/// Zero points are subtracted when the weights are packed, which may take them out of int8.
const Microkernels& kernels_for(const Target& target, std::span<const int32_t> zeros) {
  return std::ranges::count(zeros, 0) == std::ssize(zeros) ? *target.integers
                                                           : *target.integers->wide;
}

class Depthwise {
 public:
  Depthwise(sdk::StepBuilder& steps, const Target& target, Nodes chain,
            std::span<const int32_t> zeros)
      : shape_(chain[0]),
        kernels_(&kernels_for(target, zeros)),
        x_(steps.read(chain[0].input(0))),
        ending_(steps, target, chain),
        height_(shape_.depth.kernel * shape_.height.kernel),
        piece_bytes_(kernels_->depthwise_piece_bytes),
        pieces_down_(divide_up(height_ * kernels_->element_bytes, piece_bytes_)),
        group_(kernels_->lanes * kWordBytes) {
    const sdk::Value weights = chain[0].input(1);
    const std::string format = std::string(kernels_->depthwise_name) + ' ' +
                               std::string(name_of(weights.dtype())) + ' ' +
                               std::to_string(height_) + 'x' + std::to_string(shape_.width.kernel) +
                               'x' + std::to_string(shape_.channels) + spell_zeros(zeros);
    const size_t words = sums_offset() + shape_.channels + kLargestGroup;
    packed_ = steps.host().pack<int32_t>({&weights, 1}, format, words, [&](int32_t* packed) {
      const SignedBytes source(weights.data(), weights.dtype());
      kernels_->element_bytes == 1 ? pack<int8_t>(source, zeros, packed)
                                   : pack<int16_t>(source, zeros, packed);
    });

    const auto work = static_cast<double>(shape_.output_pixels() * shape_.channels * shape_.taps());
    const size_t threads = threads_for(work, target.threads);
    rows_ = Split(shape_.output_rows(), 1, threads > 1 ? 4 * threads : 1);
    spans_ = Split(shape_.width.output, kDepthwisePixels, threads / rows_.parts());
    const size_t pixels = (kDepthwisePixels - 1) * shape_.width.stride +
                          (shape_.width.kernel - 1) * shape_.width.dilation + 1;
    pointer_floats_ = as_floats(height_ * sizeof(void*));
    tasks_ = Tasks(steps, rows_.parts() * spans_.parts(), threads,
                   pointer_floats_ + as_floats(pieces_down_ * pixels * group_ * piece_bytes_));
  }

  const char* kernel() const { return kernels_->depthwise_name; }

  void operator()(const sdk::Frame& frame) const {
    const auto* x = frame.data<const uint8_t>(x_);
    const Destination destination = ending_.bind(frame);
    tasks_.run(frame, [&](size_t task, float* scratch) {
      const Range rows = rows_[task / spans_.parts()];
      for (size_t row = rows.begin; row < rows.end; ++row) {
        compute_row(destination, x, row, spans_[task % spans_.parts()], scratch);
      }
    });
  }

 private:
  /// The sum of each channel's weights follows them.
  size_t sums_offset() const {
    return round_up(shape_.channels, group_) * pieces_down_ * shape_.width.kernel * piece_bytes_ /
           kWordBytes;
  }

  template <typename T>
  void pack(const SignedBytes& source, std::span<const int32_t> zeros, int32_t* packed) const {
    const size_t in_piece = piece_bytes_ / sizeof(T);
    const size_t width = shape_.width.kernel;
    for (size_t channel = 0; channel < shape_.channels; ++channel) {
      for (size_t tap = 0; tap < shape_.taps(); ++tap) {
        const size_t row = tap / width;
        const size_t vector =
            (channel / group_ * pieces_down_ + row / in_piece) * width + tap % width;
        const int32_t weight = source[channel * shape_.taps() + tap] - zeros[channel];
        reinterpret_cast<T*>(
            packed)[(vector * group_ + channel % group_) * in_piece + row % in_piece] =
            static_cast<T>(weight);
        packed[sums_offset() + channel] += weight;
      }
    }
  }

  void compute_row(const Destination& destination, const uint8_t* x, size_t index, Range span,
                   float* scratch) const {
    auto* rows = reinterpret_cast<const uint8_t**>(scratch);
    const ConvRow row = shape_.row(index);
    for (size_t tap_z = 0, i = 0; tap_z < shape_.depth.kernel; ++tap_z) {
      const auto z = static_cast<size_t>(shape_.depth.position(row.z, tap_z));
      for (size_t tap_y = 0; tap_y < shape_.height.kernel; ++tap_y, ++i) {
        const auto y = static_cast<size_t>(shape_.height.position(row.y, tap_y));
        const bool is_inside = z < shape_.depth.input && y < shape_.height.input;
        rows[i] = is_inside ? x + shape_.input_pixel(row.image, z, y) * shape_.channels : nullptr;
      }
    }
    const size_t first = index * shape_.width.output + span.begin;
    const Finish finish = destination.finish_at(first, 0, packed_ + sums_offset());
    kernels_->depthwise({rows, height_, shape_.width.input, shape_.width.position(span.begin, 0),
                         shape_.width.kernel, shape_.width.stride, shape_.width.dilation,
                         shape_.channels, span.size(), reinterpret_cast<const std::byte*>(packed_),
                         reinterpret_cast<std::byte*>(scratch + pointer_floats_), &finish});
    destination.complete({first, first + span.size()}, {0, shape_.channels});
  }

  ConvShape shape_;
  const Microkernels* kernels_;
  sdk::Slot x_;
  Ending ending_;
  size_t height_;
  size_t piece_bytes_;
  size_t pieces_down_;
  size_t group_;
  const int32_t* packed_ = nullptr;
  Split rows_;
  Split spans_;
  size_t pointer_floats_ = 0;
  Tasks tasks_;
};

}  // namespace

bool is_depthwise(const sdk::Node& conv) {
  const ConvShape shape(conv);
  return shape.groups > 1 && shape.channels == shape.groups && shape.outputs == shape.groups &&
         has_known_weights(conv);
}

void lower_depthwise(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  Depthwise step(steps, target, chain, known_weight_zeros(chain[0]).value());
  const char* kernel = step.kernel();
  steps.add(kernel, DType::Int8, chain, std::move(step));
}

}  // namespace tenon::cpu::int8
