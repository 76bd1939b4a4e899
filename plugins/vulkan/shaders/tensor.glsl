// Access to the tensors of a dispatch as 32-bit words, which needs no optional feature. Define
// INPUTS as the number that it reads. It writes one.
//
// GLSL cannot pass a buffer to a function, and indexing an array of them is optional. So a Tensor
// is an input's number, and the driver folds the branches on it and on its type.
#include "launch.glsl"

#define Tensor int

// The values of tenon_dtype. An absent operand has type 0.
const int FLOAT32 = 1, FLOAT16 = 3, BFLOAT16 = 4, INT8 = 5, INT16 = 6, INT32 = 7, INT64 = 8;
const int UINT8 = 9, UINT16 = 10, UINT32 = 11, UINT64 = 12, BOOL = 13;

#define INPUTS_0(DO)
#define INPUTS_1(DO) DO(0)
#define INPUTS_2(DO) INPUTS_1(DO) DO(1)
#define INPUTS_3(DO) INPUTS_2(DO) DO(2)
#define INPUTS_4(DO) INPUTS_3(DO) DO(3)
#define INPUTS_5(DO) INPUTS_4(DO) DO(4)
#define INPUTS_6(DO) INPUTS_5(DO) DO(5)
#define INPUTS_7(DO) INPUTS_6(DO) DO(6)
#define INPUTS_8(DO) INPUTS_7(DO) DO(7)
#define FOR_INPUTS(count, DO) INPUTS_##count(DO)
#define FOR_SO_MANY_INPUTS(count, DO) FOR_INPUTS(count, DO)
#define FOR_EACH_INPUT(DO) FOR_SO_MANY_INPUTS(INPUTS, DO)

// Each binding covers its tensor rounded up to 16 bytes.
#define DECLARE_INPUT(n)                                                \
  layout(binding = 3 + n) readonly buffer Words##n { uint words##n[]; };  \
  layout(binding = 3 + n) readonly buffer Pairs##n { uvec2 pairs##n[]; }; \
  layout(binding = 3 + n) readonly buffer Quads##n { uvec4 quads##n[]; };
FOR_EACH_INPUT(DECLARE_INPUT)

layout(binding = 1) buffer OutputWords { uint output_words[]; };
layout(binding = 1) buffer OutputPairs { uvec2 output_pairs[]; };
layout(binding = 1) buffer OutputQuads { uvec4 output_quads[]; };

int type_of(Tensor tensor) {
  return (INPUT_TYPES >> (4 * tensor)) & 15;
}

bool is_present(Tensor tensor) {
  return type_of(tensor) != 0;
}

bool is_real(int type) {
  return type <= BFLOAT16;
}

// Of an element, in bytes.
int width_of(int type) {
  return int(((type < 8 ? 0x42122840u : 0x184218u) >> (4 * (type & 7))) & 15u);
}

#define LOAD_WORD(n) case n: value = words##n[index]; break;
uint load_word(Tensor tensor, int index) {
  uint value = 0;
  switch (tensor) { FOR_EACH_INPUT(LOAD_WORD) default: break; }
  return value;
}

#define LOAD_PAIR(n) case n: value = pairs##n[index]; break;
uvec2 load_pair(Tensor tensor, int index) {
  uvec2 value = uvec2(0);
  switch (tensor) { FOR_EACH_INPUT(LOAD_PAIR) default: break; }
  return value;
}

#define LOAD_QUAD(n) case n: value = quads##n[index]; break;
uvec4 load_quad(Tensor tensor, int index) {
  uvec4 value = uvec4(0);
  switch (tensor) { FOR_EACH_INPUT(LOAD_QUAD) default: break; }
  return value;
}

// These four are for elements of up to 4 bytes.
int word_of(int index, int width) {
  return index >> (2 - width / 2);
}

uint field_of(uint word, int index, int width) {
  return width == 4 ? word : bitfieldExtract(word, 8 * ((index * width) & 3), 8 * width);
}

uint load_bits(Tensor tensor, int index) {
  const int width = width_of(type_of(tensor));
  return field_of(load_word(tensor, word_of(index, width)), index, width);
}

void store_bits(int index, uint bits) {
  const int width = width_of(OUTPUT_TYPE);
  if (width == 4) {
    output_words[index] = bits;
  } else {
    // Other work-items may be writing the rest of the word.
    const int shift = 8 * ((index * width) & 3);
    const uint mask = (width == 1 ? 0xFFu : 0xFFFFu) << shift;
    atomicAnd(output_words[word_of(index, width)], ~mask);
    atomicOr(output_words[word_of(index, width)], (bits << shift) & mask);
  }
}

// Whether `count` elements from `index` on can be one access.
bool is_vector(int index, int count) {
  return count >= 4 && (index & 3) == 0;
}
