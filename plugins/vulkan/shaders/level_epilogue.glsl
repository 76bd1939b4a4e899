// A gpu::LevelEpilogue. A stage's two vectors are the input's zero point and scale with two
// constants, and then the result's zero point, scale and lowest level.
#include "functions.glsl"
#include "sides.glsl"

const int WITH_SELF = 64;
const int WITH_SIDE = 128;
const int ROUNDS = 256;

#define COUNT_CODES(word) (int(word != 0) + int(word >> 10 != 0) + int(word >> 20 != 0))
const int STAGE_COUNT = COUNT_CODES(OPERATIONS0) + COUNT_CODES(OPERATIONS1);

// Applies the epilogue to `count` (1 to 4) results from the row-major `index` on, and stores them.
void finish_levels(vec4 x, int index, int count) {
  int side = 0;
  FOR_EACH(i, STAGE_COUNT) {
    const int code = (i < 3 ? OPERATIONS0 : OPERATIONS1) >> (10 * (i % 3));
    const vec4 operands = stages[2 * i];
    const vec4 result = stages[2 * i + 1];
    vec4 y = x;
    if ((code & WITH_SIDE) != 0) {
      y = load_side(side++, index, count);
    }
    // Rewriting these would round differently from the nodes that they stand for.
    precise const vec4 own = (x - operands.x) * operands.y;
    precise const vec4 other = (y - operands.z) * operands.w;
    y = (code & (WITH_SIDE | WITH_SELF)) != 0 ? other : operands.zzzz;
    x = apply(code & 63, own, y, operands.zw);
    if ((code & ROUNDS) != 0) {
      x = nearest_levels(count_steps(x, result.yyyy), result.xxxx, result.z, result.z + 255.0);
    }
  }
  store_numbers(index, count, x);
}
