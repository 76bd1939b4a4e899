// Copies to the output from a tensor of the same value type, which may be stored as float16 in one
// and as float32 in the other.
#include "integers.glsl"
#include "reals.glsl"

void copy_element(int to, Tensor tensor, int from) {
  if (type_of(tensor) == OUTPUT_TYPE) {
    store_integer(to, load_integer(tensor, from));
  } else {
    store_real(to, load_real(tensor, from));
  }
}

// `run` is 1, or 4 if both indices are multiples of 4.
void copy_run(int to, Tensor tensor, int from, int run) {
  const int width = width_of(OUTPUT_TYPE);
  if (run == 1) {
    copy_element(to, tensor, from);
  } else if (type_of(tensor) != OUTPUT_TYPE) {
    store_reals(to & ~3, 4, load_vector(tensor, from >> 2));
  } else if (width == 1) {
    output_words[to >> 2] = load_word(tensor, from >> 2);
  } else if (width == 2) {
    output_pairs[to >> 2] = load_pair(tensor, from >> 2);
  } else {
    FOR_EACH(i, width / 4) {
      output_quads[(to >> 2) * (width / 4) + i] = load_quad(tensor, (from >> 2) * (width / 4) + i);
    }
  }
}
