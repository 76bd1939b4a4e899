// The gpu::Sides of an epilogue, which are the inputs from FIRST_SIDE on.
#include "levels.glsl"

int map_index(ivec4 map, uint index) {
  if (map.x == 0) {
    return int(index);
  }
  const uint inner = (map.z == 1 ? index : index / map.z) % map.w;
  return int(map.y == 0 ? inner : index / map.x * map.y + inner);
}

// What goes with `count` results from `index` on.
vec4 load_side(int side, int index, int count) {
  const Tensor tensor = FIRST_SIDE + side;
  const ivec4 map = side_maps[side];
  const bool is_float = is_real(type_of(tensor));
  vec4 values = vec4(0.0);
  if (is_vector(index, count) && (map.x == 0 || (map.z == 1 && (map.w & 3) == 0))) {
    const int vector = map_index(map, index) >> 2;
    values = is_float ? load_vector(tensor, vector)
                      : vec4(unpack_levels(load_word(tensor, vector), type_of(tensor)));
  } else {
    [[dont_unroll]] for (int i = count - 1; i >= 0; --i) {
      const int place = map_index(map, index + i);
      values = vec4(is_float ? load_real(tensor, place) : load_level(tensor, place), values.xyz);
    }
  }
  return values;
}
