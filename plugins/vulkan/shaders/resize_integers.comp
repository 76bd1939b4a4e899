#version 450
// The nearest mode for integers of more than a byte. A work-item takes one element.
#define INPUTS 3
#include "tensor.glsl"

ARGUMENTS {
  RESIZE_ARGUMENTS;
  uvec2 extrapolation;
};

#include "integers.glsl"
#include "resize_taps.glsl"

void main() {
  const int item = global_index();
  if (item >= total) {
    return;
  }
  const Sources sources = find_sources(item / inner);
  Wide value = extrapolation;
  if (all(notEqual(sources.counts, ivec2(0)))) {
    const int source = source_of(sources, load_pair(ROW_TABLE, sources.entries.x + 1),
                                 load_pair(COLUMN_TABLE, sources.entries.y + 1));
    value = load_integer(X, source + item % inner);
  }
  store_integer(item, value);
}
