// A gpu::Epilogue. Its operations are constants, so the driver keeps only their code.
#include "functions.glsl"
#include "sides.glsl"

const int WITH_CONSTANT = 64;
const int WITH_SIDE = 128;

#define COUNT_BYTES(word) \
  (int(word != 0) + int(word >> 8 != 0) + int(word >> 16 != 0) + int(word >> 24 != 0))
const int OPERATION_COUNT = COUNT_BYTES(OPERATIONS0) + COUNT_BYTES(OPERATIONS1);

// Applies the epilogue to `count` (1 to 4) results from the row-major `index` on, and stores them.
void finish(vec4 x, int index, int count) {
  int side = 0;
  int constant = 0;
  FOR_EACH(i, OPERATION_COUNT) {
    const int code = (i < 4 ? OPERATIONS0 : OPERATIONS1) >> (8 * (i & 3));
    const int function = code & 63;
    const vec2 pair = vec2(NTH(constants, constant & 7), NTH(constants, (constant + 1) & 7));
    vec4 y = x;
    if ((code & WITH_SIDE) != 0) {
      y = load_side(side++, index, count);
    } else if ((code & WITH_CONSTANT) != 0 || function == LEAKY_RELU) {
      y = pair.xxxx;
      constant += 1;
    } else if (function == CLIP || function == HARD_SIGMOID) {
      constant += 2;
    }
    x = apply(function, x, y, pair);
  }
  store_reals(index, count, x);
}
