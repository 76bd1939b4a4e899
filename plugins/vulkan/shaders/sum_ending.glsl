// From the exact sums of an 8-bit product to its step's result; see gpu::SumEnding.
#include "level_epilogue.glsl"

// For gpu::ZeroPoint: a channel's is terms.x, plus element terms.y * channel of `zeros`.
ivec4 load_zeros(Tensor zeros, ivec2 terms, int channel, int count) {
  return terms.x + (is_present(zeros) ? load_levels(zeros, channel * terms.y, terms.y, count)
                                      : ivec4(0));
}

// For `count` sums of the channels from `channel` on. SCALING holds each channel's factor, and from
// rounding.x on its bias. If rounding.y, they give steps from the zero point rounding.z, among the
// levels from rounding.w up.
void finish_sums(ivec4 sums, int channel, int index, int count) {
  if (OUTPUT_TYPE == INT32) {
    store_spaced_bits(index, 1, count, uvec4(sums));
    return;
  }
  vec4 x = vec4(sums);
  if (is_present(SCALING)) {
    x = fma(x, load_reals(SCALING, channel, count),
            load_reals(SCALING, rounding.x + channel, count));
    if (rounding.y != 0) {
      x = nearest_levels(x, vec4(rounding.z), rounding.w, rounding.w + 255);
    }
  }
  finish_levels(x, index, count);
}
