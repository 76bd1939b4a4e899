// From real numbers to levels, as Quantize defines it.
#include "tensor.cl"

// OpenCL lets a quotient be 2.5 ulp off, which matters near a tie. There its exact remainder
// corrects it. Some devices emulate fma slowly, so it stays off the usual path.
INLINE float4 count_steps(float4 x, float4 scale) {
  const float4 steps = x / scale;
  const int4 is_close = 0.5f - fabs(steps - rint(steps)) < fabs(steps) * 0x1p-21f;
  if (!any(is_close)) {
    return steps;
  }
  return is_close ? steps + fma(-steps, scale, x) / scale : steps;
}

INLINE float4 nearest_levels(float4 steps, float4 zero, float lowest, float highest) {
  return isnan(steps) ? zero : fmin(fmax(rint(steps) + zero, lowest), highest);
}
