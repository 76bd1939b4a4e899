// Access to 1 to 4 adjacent elements, of a float type or of a byte each, as floats.
#include "spaced.cl"

INLINE float4 load_channels(Tensor x, int index, int count) {
  if (is_real(x.type)) {
    return load_spaced(x, index, 1, count, 0.0f);
  }
  const int4 at = index + min((int4)(0, 1, 2, 3), (int4)(count - 1));
  const uchar4 bytes = count == 4 && (index & 3) == 0
                           ? ELEMENTS(uchar4, x)[index >> 2]
                           : (uchar4)(x.data[at.x], x.data[at.y], x.data[at.z], x.data[at.w]);
  return x.type == INT8 ? convert_float4(as_char4(bytes)) : convert_float4(bytes);
}

// Bytes round to nearest even and saturate.
INLINE void store_channels(Tensor y, int index, int count, float4 values) {
  if (is_real(y.type)) {
    store_reals(y, index, count, values);
    return;
  }
  const float lowest = y.type == INT8 ? -128.0f : 0.0f;
  values = clamp(isnan(values) ? (float4)(0.0f) : rint(values), lowest, lowest + 255.0f);
  uchar4 bytes = convert_uchar4(convert_int4(values) & 255);
  if (count == 4 && (index & 3) == 0) {
    ELEMENTS(uchar4, y)[index >> 2] = bytes;
    return;
  }
  for (int i = 0; i < count; ++i) {
    y.data[index + i] = bytes.x;
    bytes = bytes.yzwx;
  }
}
