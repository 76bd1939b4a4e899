// The windows over [images, depth, height, width, channels]. Each vector among the arguments has
// the three spatial axes first.

struct Window {
  int origin;   // The index of the image's first element.
  ivec3 start;  // The coordinates of tap 0.
  ivec3 first;  // The taps inside the input are from `first` up to `end`.
  ivec3 end;
};

// How many taps lie less than `reach` beyond tap 0.
ivec3 taps_before(ivec3 reach) {
  uvec3 count = uvec3(max(reach, 0));
  if (dilations.xyz != ivec3(1)) {
    count = (count + dilations.xyz - 1) / dilations.xyz;
  }
  return min(ivec3(count), taps.xyz);
}

Window find_window(uint pixel) {
  const uint row = pixel / outputs.z;
  const uint plane = row / outputs.y;
  const ivec3 position = ivec3(plane % outputs.x, row % outputs.y, pixel % outputs.z);
  const ivec3 start = position * strides.xyz - pads.xyz;
  return Window(int(plane / outputs.x) * inputs.x * inputs.y * inputs.z * channels, start,
                taps_before(-start), taps_before(inputs.xyz - start));
}

// Runs the statement after it for each tap inside, in order.
#define FOR_EACH_TAP(window, tap)                                      \
  for (ivec3 tap = window.first; tap.x < window.end.x; ++tap.x)        \
    for (tap.y = window.first.y; tap.y < window.end.y; ++tap.y)        \
      for (tap.z = window.first.z; tap.z < window.end.z; ++tap.z)

// Row-major, in the image.
int place_of(Window window, ivec3 tap) {
  const ivec3 at = window.start + tap * dilations.xyz;
  return (at.x * inputs.y + at.y) * inputs.z + at.z;
}
