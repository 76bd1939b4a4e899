// Running sums and products along the lines of input 0.
#include "combine.glsl"

Wide identity() {
  return HOW == SUM ? ZERO : is_real(OUTPUT_TYPE) ? number_of(1.0) : ONE;
}

// Carries `total` from position `begin` of a line up to `end`, in the order of the scan.
Wide scan(int line, int begin, int end, Wide total, bool stores) {
  const int start = line_start(line);
  [[dont_unroll]] for (int i = begin; i < end; ++i) {
    const int index = start + (reverse != 0 ? line_length - 1 - i : i) * stride;
    const Wide before = total;
    total = combine(total, load_number(0, index));
    if (stores) {
      store_number(index, exclusive != 0 ? before : total);
    }
  }
  return total;
}
