// A depthwise convolution with the convolution that feeds it, the pointwise one that it feeds, or
// both, in one step. They take turns on a band of rows, so the wide tensors between them never
// leave the second cache, or take room in the arena.
#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "depthwise_conv.hpp"
#include "direct_conv.hpp"
#include "matrix_operators.hpp"

namespace tenon::cpu {
namespace {

bool is_conv(const sdk::Node& node) {
  return node.op() == Op::Conv;
}

bool is_depthwise(const sdk::Node& conv) {
  const int64_t groups = conv.integer("groups");
  return groups > 1 && conv.input(1).extent(1) == 1 && conv.input(1).extent(0) == groups;
}

size_t l2_for(const Target& target, const sdk::Value& value) {
  return target.l2<std::byte>() / size_of(value.dtype());
}

/// Each band reads all the weights again, so they must stay in the cache beside it.
bool has_light_weights(const Target& target, const sdk::Node& conv) {
  return conv.integer("groups") == 1 &&
         std::cmp_less_equal(conv.input(1).count(), l2_for(target, conv.output()) / 8);
}

/// Whether a thread's share of `value` would overflow its cache, while a few rows would not.
bool gains_from_bands(const Target& target, const sdk::Value& value) {
  const auto row_size = static_cast<size_t>(value.extent(2) * value.extent(3));
  const size_t rows = value.extent(0) * value.extent(1) / target.threads;
  const size_t l2 = l2_for(target, value);
  return rows >= 8 && rows * row_size > l2 / 2 && row_size <= l2;
}

/// A convolution before or after the depthwise one.
template <typename T>
struct Neighbour {
  Neighbour(sdk::StepBuilder& steps, const Target& target, Nodes chain, Placement placement)
      : conv(steps, target, chain[0]), epilogue(steps, target, chain, placement) {}

  DirectConv<T> conv;
  Epilogue<T> epilogue;
};

template <typename T>
class BandedConvs {
 public:
  /// `before` or `after` may be empty.
  BandedConvs(sdk::StepBuilder& steps, const Target& target, Nodes before, Nodes middle,
              Nodes after)
      : x_(steps.read((before.empty() ? middle : before)[0].input(0))),
        depthwise_(steps, target, middle[0]),
        epilogue_(steps, target, middle, after.empty() ? Placement::Apart : Placement::Inner) {
    const Target one_thread = target.with_one_thread();
    size_t work_size = depthwise_.scratch_size();
    if (!before.empty()) {
      before_.emplace(steps, one_thread, before, Placement::Inner);
      work_size = std::max(work_size, before_->conv.scratch_size());
    }
    if (!after.empty()) {
      after_.emplace(steps, one_thread, after, Placement::Apart);
    }

    const ConvShape& shape = depthwise_.shape();
    const ConvAxis& height = shape.height;
    const size_t input_size = shape.width.input * shape.channels;
    const size_t output_size = shape.width.output * shape.channels;
    const size_t fitting = target.l2<T>() / 4 / (height.stride * input_size + output_size);
    band_rows_ = std::clamp<size_t>(fitting, 1, height.output);
    ring_rows_ = (band_rows_ - 1) * height.stride + (height.kernel - 1) * height.dilation + 1;
    ring_rows_ = std::min(ring_rows_, height.input);
    ring_size_ = before_ ? round_up(ring_rows_ * input_size, kLine<T>) : 0;
    band_size_ = after_ ? round_up(band_rows_ * output_size, kLine<T>) : 0;
    shares_ = Split(shape.output_rows(), 1, target.threads);
    tasks_ = Tasks(steps, shares_.parts(), target.threads,
                   floats_for<T>(ring_size_ + band_size_ + work_size));
  }

  std::string kernel() const {
    return (before_ ? before_->conv.kernel() + '+' : "") + depthwise_.kernel() +
           (after_ ? '+' + after_->conv.kernel() : "");
  }

  void operator()(const sdk::Frame& frame) const {
    const auto* x = frame.data<const T>(x_);
    Stages stages{.middle = {x, kAllRows, depthwise_.weights(frame), epilogue_.bind(frame)}};
    if (before_) {
      stages.before = {x, 0, before_->conv.weights(frame), before_->epilogue.bind(frame)};
    }
    if (after_) {
      stages.after = {nullptr, 0, after_->conv.weights(frame), after_->epilogue.bind(frame)};
    }
    tasks_.run<T>(frame, [&](size_t task, T* scratch) { compute(stages, shares_[task], scratch); });
  }

 private:
  struct Stages {
    typename DirectConv<T>::Data before;
    typename DepthwiseConv<T>::Data middle;
    typename DirectConv<T>::Data after;
  };

  /// Computes `rows` of the result. The input rows that two tasks share are computed by both.
  void compute(Stages stages, Range rows, T* scratch) const {
    const ConvShape& shape = depthwise_.shape();
    const size_t width = shape.width.output;
    T* work = scratch + ring_size_ + band_size_;
    if (before_) {
      stages.middle.x = scratch;
      stages.middle.ring_rows = ring_rows_;
    }
    if (after_) {
      stages.middle.output.data = scratch + ring_size_;
      stages.after.x = scratch + ring_size_;
    }
    size_t ready = 0;  // The ring holds the input's last rows before this one.
    for (Range band{rows.begin, rows.begin}; band.end < rows.end;) {
      const size_t image_end = round_up(band.end + 1, shape.height.output);
      band = {band.end, std::min({band.end + band_rows_, image_end, rows.end})};
      if (before_) {
        const Range needed = input_rows(band);
        fill_ring(stages.before, {std::max(ready, needed.begin), needed.end}, scratch, work);
        ready = needed.end;
      }
      if (after_) {
        stages.middle.output.first_row = band.begin * width;
        stages.after.first_pixel = band.begin * width;
      }
      for (size_t row = band.begin; row < band.end; ++row) {
        depthwise_.compute(stages.middle, row, {0, width}, work);
      }
      if (after_) {
        after_->conv.compute_rows(stages.after, band, work);
      }
    }
  }

  /// What a band in one image reads.
  Range input_rows(Range band) const {
    const ConvShape& shape = depthwise_.shape();
    const ConvAxis& height = shape.height;
    const ConvRow first = shape.row(band.begin);
    const auto row_at = [&](ptrdiff_t y) {
      return shape.input_row(first.image, 0, std::clamp<ptrdiff_t>(y, 0, height.input));
    };
    return {row_at(height.position(first.y, 0)),
            row_at(height.position(first.y + band.size() - 1, height.kernel - 1) + 1)};
  }

  void fill_ring(typename DirectConv<T>::Data& data, Range rows, T* ring, T* work) const {
    const size_t width = depthwise_.shape().width.input;
    while (rows.begin < rows.end) {
      const size_t place = rows.begin % ring_rows_;
      const size_t end = std::min(rows.end, rows.begin + ring_rows_ - place);
      data.output.data = ring + place * width * data.output.stride;
      data.output.first_row = rows.begin * width;
      before_->conv.compute_rows(data, {rows.begin, end}, work);
      rows.begin = end;
    }
  }

  sdk::Slot x_;
  std::optional<Neighbour<T>> before_;
  DepthwiseConv<T> depthwise_;
  Epilogue<T> epilogue_;
  std::optional<Neighbour<T>> after_;
  size_t band_rows_ = 0;  ///< Of the result.
  size_t ring_rows_ = 0;  ///< Of the depthwise convolution's input.
  size_t ring_size_ = 0;
  size_t band_size_ = 0;
  Split shares_;  ///< Of the result's rows.
  Tasks tasks_;
};

}  // namespace

bool extends_bands(const Target& target, Nodes chain, const sdk::Node& next) {
  const sdk::Value between = chain.back().output();
  if (!is_conv(chain[0]) || between.rank() != 4 || sdk::has_only_empty_outputs(next) ||
      !next.input(1).is_constant() || !gains_from_bands(target, between)) {
    return false;
  }
  const sdk::Node& last = *std::find_if(chain.rbegin(), chain.rend(), is_conv);
  if (is_depthwise(last)) {
    return has_light_weights(target, next) && ConvShape(next).is_pointwise();
  }
  return &last == &chain[0] && is_depthwise(next) && has_light_weights(target, last) &&
         !prefers_winograd(target, last);
}

void lower_banded_convs(sdk::StepBuilder& steps, const Target& target, Nodes chain) {
  const auto middle = is_depthwise(chain[0])
                          ? chain.begin()
                          : std::find_if(chain.begin() + 1, chain.end(), is_conv);
  const auto after = std::find_if(middle + 1, chain.end(), is_conv);
  with_element_of(chain[0].output(), [&]<typename T>() {
    BandedConvs<T> step(steps, target, {chain.begin(), middle}, {middle, after},
                        {after, chain.end()});
    std::string kernel = step.kernel();
    steps.add(std::move(kernel), chain[0].output().dtype(), chain, std::move(step));
  });
}

}  // namespace tenon::cpu
