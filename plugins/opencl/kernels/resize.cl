// Resamples the middle axes of [outer, rows, columns, inner]. Each comes with a table (see
// gpu::upload_taps) and with its input's extent, its result's, and the length of a table's entry.
#include "channels.cl"

#define AXES_PARAMETERS                                                                  \
  int total, int inner, TENSOR_PARAMETERS(row_table), int4 rows,                         \
      TENSOR_PARAMETERS(column_table), int4 columns

typedef struct {
  const __global int2* row_taps;  // The number of taps, then each one's position and weight.
  const __global int2* column_taps;
  int first_row;
} Sources;

INLINE Sources find_sources(uint pixel, Tensor row_table, int4 rows, Tensor column_table,
                            int4 columns) {
  const uint row = pixel / columns.y;
  Sources sources;
  sources.row_taps = ELEMENTS(int2, row_table) + row % rows.y * rows.z;
  sources.column_taps = ELEMENTS(int2, column_table) + pixel % columns.y * columns.z;
  sources.first_row = row / rows.y * rows.x;
  return sources;
}

#define FIND_SOURCES(pixel) \
  find_sources(pixel, TENSOR(row_table), rows, TENSOR(column_table), columns)

// For floats and bytes. A work-item takes four elements of the inner axis.
__kernel void resize(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), AXES_PARAMETERS,
                     float extrapolation) {
  const uint item = get_global_id(0);
  if (item >= total) {
    return;
  }
  const uint quads = (inner + 3) / 4;
  const int pixel = item / quads;
  const int channel = 4 * (item % quads);
  const int count = min(inner - channel, 4);
  const Sources sources = FIND_SOURCES(pixel);
  const int row_count = sources.row_taps[0].x;
  const int column_count = sources.column_taps[0].x;

  // From -0, a sum with one term is that term, whatever its sign.
  float4 sum = -0.0f;
  for (int i = 1; i <= row_count; ++i) {
    const int2 row = sources.row_taps[i];
    float4 row_sum = -0.0f;
    for (int j = 1; j <= column_count; ++j) {
      const int2 column = sources.column_taps[j];
      const int source = (sources.first_row + row.x) * columns.x + column.x;
      row_sum += as_float(column.y) * load_channels(TENSOR(x), source * inner + channel, count);
    }
    sum += as_float(row.y) * row_sum;
  }
  store_channels(TENSOR(y), pixel * inner + channel, count,
                 row_count == 0 || column_count == 0 ? (float4)(extrapolation) : sum);
}

// The nearest mode for wider integers. A work-item takes one element.
__kernel void resize_integers(TENSOR_PARAMETERS(x), TENSOR_PARAMETERS(y), AXES_PARAMETERS,
                              uint2 extrapolation) {
  const uint item = get_global_id(0);
  if (item >= total) {
    return;
  }
  const Sources sources = FIND_SOURCES(item / inner);
  long value = upsample(extrapolation.y, extrapolation.x);
  if (sources.row_taps[0].x != 0 && sources.column_taps[0].x != 0) {
    const int row = sources.first_row + sources.row_taps[1].x;
    const int source = row * columns.x + sources.column_taps[1].x;
    value = load_integer(TENSOR(x), source * inner + item % inner);
  }
  store_integer(TENSOR(y), item, value);
}
