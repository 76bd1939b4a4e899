// Pooling of [images, depth, height, width, channels]. Each int4 has the three spatial axes, and
// then a 1 or a 0 that changes nothing.
#include "channels.cl"
#include "order.cl"

#define WINDOW_PARAMETERS                                                                   \
  int total, int channels, int4 inputs, int4 outputs, int4 taps, int4 strides, int4 dilations, \
      int4 pads

typedef struct {
  int origin;  // The index of the image's first element.
  int4 start;  // The coordinates of tap 0.
  int4 first;  // The taps inside the input are from `first` up to `end`.
  int4 end;
} Window;

// How many taps lie less than `distance` beyond tap 0.
INLINE int4 taps_before(int4 distance, int4 taps, int4 dilations) {
  distance = max(distance, (int4)(0));
  return min(all(dilations == 1) ? distance : (distance + dilations - 1) / dilations, taps);
}

INLINE Window find_window(uint pixel, WINDOW_PARAMETERS) {
  const uint row = pixel / outputs.z;
  const uint plane = row / outputs.y;
  const int4 position = (int4)(plane % outputs.x, row % outputs.y, pixel % outputs.z, 0);
  Window window;
  window.origin = plane / outputs.x * inputs.x * inputs.y * inputs.z * channels;
  window.start = position * strides - pads;
  window.first = taps_before(-window.start, taps, dilations);
  window.end = taps_before(inputs - window.start, taps, dilations);
  return window;
}

#define FIND_WINDOW(pixel) \
  find_window(pixel, total, channels, inputs, outputs, taps, strides, dilations, pads)

// Runs the statement after it with each tap's row-major `place` in the image, in order.
#define FOR_EACH_TAP(window, place)                                                         \
  for (int d = window.first.x; d < window.end.x; ++d)                                       \
    for (int h = window.first.y; h < window.end.y; ++h)                                     \
      for (int w = window.first.z,                                                          \
               place = ((window.start.x + d * dilations.x) * inputs.y + window.start.y +    \
                        h * dilations.y) * inputs.z + window.start.z + w * dilations.z;     \
           w < window.end.z; ++w, place += dilations.z)

// MaxPool of floats or bytes, or AveragePool. A work-item takes four channels. A window with no tap
// inside gives `empty`. With `counts_pads`, the divisor counts the taps before `padded_ends`.
__kernel void pool(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), WINDOW_PARAMETERS, int averages,
                   int counts_pads, int4 padded_ends, float empty) {
  const int item = get_global_id(0);
  if (item >= total) {
    return;
  }
  const uint quads = (channels + 3) / 4;
  const int pixel = item / quads;
  const int channel = 4 * (item % quads);
  const int count = min(channels - channel, 4);
  const Window window = FIND_WINDOW(pixel);

  float4 result = averages ? 0.0f : -INFINITY;
  FOR_EACH_TAP(window, place) {
    const float4 values =
        load_channels(TENSOR(x), window.origin + place * channels + channel, count);
    result = averages ? result + values : fmax(result, values);
  }
  if (any(window.end <= window.first)) {
    result = empty;
  } else if (averages) {
    const float4 counted =
        convert_float4(counts_pads ? taps_before(padded_ends - window.start, taps, dilations)
                                   : window.end - window.first);
    result /= counted.x * counted.y * counted.z;
  }
  store_channels(TENSOR(y), pixel * channels + channel, count, result);
}

// ArgMaxPool if it `wants_places`, or else MaxPool of integers. A work-item takes one result.
__kernel void pool_by_rank(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), WINDOW_PARAMETERS,
                           int wants_places) {
  const int item = get_global_id(0);
  if (item >= total) {
    return;
  }
  const Tensor x = TENSOR(x);
  const Window window = FIND_WINDOW(item / channels);
  const int origin = window.origin + item % channels;

  long best = x.type <= INT64 ? (long)(ULONG_MAX << (8 * width_of(x.type) - 1)) : 0;
  int best_place = -1;
  FOR_EACH_TAP(window, place) {
    const long rank = load_rank(x, origin + place * channels, false);
    if (best_place < 0 || rank > best) {
      best = rank;
      best_place = place;
    }
  }
  if (x.type == UINT64 && best_place >= 0) {
    best ^= LONG_MIN;
  }
  store_integer(TENSOR(y), item, wants_places ? best_place : best);
}
