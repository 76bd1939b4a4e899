#version 450
// A work-item applies one line of updates to the output, in order. No two lines reach the same
// element.
#define INPUTS 2
#include "tensor.glsl"

const Tensor UPDATES = 0, INDICES = 1;

ARGUMENTS {
  int lines;
  int line_length;
  int stride;
  LOOKUP_ARGUMENTS;
};

#include "combine.glsl"
#include "copying.glsl"
#include "lookup.glsl"

Wide load_output(int index) {
  const int width = width_of(OUTPUT_TYPE);
  if (width == 8) {
    return output_pairs[index];
  }
  // Other work-items may be writing the rest of the word.
  const uint word = width == 4 ? output_words[index]
                               : atomicOr(output_words[word_of(index, width)], 0u);
  const uint bits = field_of(word, index, width);
  return is_real(OUTPUT_TYPE) ? number_of(real_of(bits, OUTPUT_TYPE)) : wide_of(bits, OUTPUT_TYPE);
}

void main() {
  const int line = global_index();
  if (line >= lines) {
    return;
  }
  const int start = line_start(line);
  [[dont_unroll]] for (int i = 0; i < line_length; ++i) {
    const int index = start + i * stride;
    const int place = look_up(index);
    if (place < 0) {
      break;
    }
    if (HOW == REPLACE) {
      copy_element(place, UPDATES, index);
    } else {
      store_number(place, combine(load_output(place), load_number(UPDATES, index)));
    }
  }
}
