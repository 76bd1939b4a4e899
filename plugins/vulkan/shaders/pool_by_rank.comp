#version 450
// ArgMaxPool if it `wants_places`, or else MaxPool of integers. A work-item takes one result.
#define INPUTS 1
#include "tensor.glsl"

const Tensor X = 0;

ARGUMENTS {
  POOL_ARGUMENTS;
  int wants_places;
};

#include "order.glsl"
#include "pool_window.glsl"

void main() {
  const int item = global_index();
  if (item >= total) {
    return;
  }
  const int type = type_of(X);
  const Window window = find_window(item / channels);
  const int origin = window.origin + item % channels;

  Wide best = is_signed(type) ? shift_left(~ZERO, 8 * width_of(type) - 1) : ZERO;
  int best_place = -1;
  FOR_EACH_TAP(window, tap) {
    const Wide rank = load_rank(X, origin + place_of(window, tap) * channels, false);
    if (best_place < 0 || is_less(best, rank, INT64)) {
      best = rank;
      best_place = place_of(window, tap);
    }
  }
  if (type == UINT64 && best_place >= 0) {
    best ^= SIGN_BIT;
  }
  store_integer(item, wants_places != 0 ? widen(best_place) : best);
}
