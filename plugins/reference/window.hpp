// The geometry that convolution and pooling share. Positions and taps are row-major indices over
// all the spatial axes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernel.hpp"

namespace tenon::reference {

/// A spatial operand, in either layout.
struct Images {
  Images(const Value& value, bool channels_last);

  int64_t offset(int64_t image, int64_t channel, int64_t position) const {
    return image * channels * positions + channel * channel_stride + position * position_stride;
  }

  int64_t count;
  int64_t channels;
  int64_t positions;
  int64_t channel_stride;
  int64_t position_stride;
};

class Window {
 public:
  static constexpr int64_t kInPads = -1;
  static constexpr int64_t kNowhere = -2;

  Window(const Node& node, std::span<const int64_t> kernel);

  int64_t taps() const { return taps_; }

  /// The input position that feeds an output position through a tap; or kInPads, or kNowhere.
  int64_t source(int64_t output_position, int64_t tap) const;

 private:
  struct Axis {
    int64_t input;
    int64_t output;
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t pad_begin;
    int64_t pad_end;
  };

  int64_t source_along(const Axis& axis, int64_t output, int64_t tap) const;

  std::vector<Axis> axes_;  ///< Innermost first.
  int64_t taps_;
  bool transposed_;
};

}  // namespace tenon::reference
