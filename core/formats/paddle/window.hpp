// The attributes that convolutions and pools share.
#pragma once

#include "formats/paddle/call.hpp"
#include "formats/sliding_window.hpp"

namespace tenon::core::paddle {

/// For `x` with its channels first.
SlidingWindow window_of(Call& call, Var x, Dims kernel);

/// `count` integers, of which the file may give one for all, or none.
Dims per_axis(Dims given, std::string_view name, size_t count, int64_t fallback);

/// An image's layout. The core chooses its own, so these transposes cancel.
class Layout {
 public:
  Layout(Call& call, std::string_view name) : is_last_(call.is_channels_last(name)) {}

  Var channels_first(Var x) const { return is_last_ ? x.move_axis(-1, 1) : x; }
  Var restored(Var y) const { return is_last_ ? y.move_axis(1, -1) : y; }

 private:
  bool is_last_;
};

}  // namespace tenon::core::paddle
