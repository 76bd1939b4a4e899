#version 450
// For floats and bytes. A work-item takes four elements of the inner axis.
#define INPUTS 3
#include "tensor.glsl"

ARGUMENTS {
  RESIZE_ARGUMENTS;
  float extrapolation;
};

#include "levels.glsl"
#include "resize_taps.glsl"

void main() {
  const uint item = global_index();
  if (item >= total) {
    return;
  }
  const uint quads = (inner + 3) / 4;
  const int channel = 4 * int(item % quads);
  const int count = min(inner - channel, 4);
  const Sources sources = find_sources(item / quads);

  // From -0, a sum with one term is that term, whatever its sign.
  const vec4 nothing = uintBitsToFloat(uvec4(0x80000000u));
  vec4 sum = nothing;
  for (int i = 1; i <= sources.counts.x; ++i) {
    const uvec2 row = load_pair(ROW_TABLE, sources.entries.x + i);
    vec4 row_sum = nothing;
    for (int j = 1; j <= sources.counts.y; ++j) {
      const uvec2 column = load_pair(COLUMN_TABLE, sources.entries.y + j);
      row_sum += uintBitsToFloat(column.y) *
                 load_numbers(X, source_of(sources, row, column) + channel, count);
    }
    sum += uintBitsToFloat(row.y) * row_sum;
  }
  const bool is_outside = any(equal(sources.counts, ivec2(0)));
  store_nearest(int(item / quads) * inner + channel, count, is_outside ? vec4(extrapolation) : sum);
}
