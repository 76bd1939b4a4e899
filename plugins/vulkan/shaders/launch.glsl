// How a gpu::Dispatch reaches a shader; signature.hpp has the host's side.
#extension GL_EXT_control_flow_attributes : require
#ifdef SUBGROUPS
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#endif

layout(local_size_x_id = 0) in;

#define CONSTANT(id, name, value) layout(constant_id = id) const int name = value;
#include "constants.def"
#undef CONSTANT

#define FOR_EACH(index, count) [[unroll]] for (int index = 0; index < (count); ++index)

// A dispatch with more groups than the device allows is launched in pieces.
layout(push_constant) uniform Piece {
  uint first_group;
};

uint group_index() {
  return first_group + gl_WorkGroupID.x;
}

// With SUBGROUPS every subgroup is full, and has consecutive items.
int local_index() {
#ifdef SUBGROUPS
  return int(gl_SubgroupID) * SUBGROUP_SIZE + int(gl_SubgroupInvocationID);
#else
  return int(gl_LocalInvocationID.x);
#endif
}

int global_index() {
  return int(group_index()) * GROUP_SIZE + local_index();
}

// A shader lists its plain arguments in this block, in the order of the dispatch. A list of eight
// is an array of two vectors. Files that read arguments are included after the block.
#define ARGUMENTS layout(binding = 0, std140) uniform Arguments
#define NTH(list, n) list[(n) >> 2][(n) & 3]

// For Dispatch::status.
#define STATUS layout(binding = 2) writeonly buffer Status { uint has_failed; }

#define EPILOGUE_ARGUMENTS vec4 constants[2]; ivec4 side_maps[3]
#define LEVEL_ARGUMENTS vec4 stages[12]; ivec4 side_maps[3]
#define ENDING_ARGUMENTS ivec4 rounding; LEVEL_ARGUMENTS
#define TEAM_ARGUMENTS ivec2 team_shape; int lines
#define WALK_ARGUMENTS(operands) ivec4 extents[2]; ivec4 walk_strides[2 * operands]
#define LOOKUP_ARGUMENTS WALK_ARGUMENTS(2); int depth; ivec4 limits[2]; ivec4 steps[2]
#define SHAPE_ARGUMENTS ivec4 sizes, steps, batch_extents, a_batch_steps, b_batch_steps
#define POOL_ARGUMENTS int total, channels; ivec4 inputs, outputs, taps, strides, dilations, pads
#define RESIZE_ARGUMENTS int total, inner; ivec4 rows, columns
#define CUMULATE_ARGUMENTS int lines, line_length, stride, exclusive, reverse

// For gpu::Window. In each, x, y and z are width, height and depth. The fourth of `inputs` is the
// channels, and that of `taps` a group's. Those of the last three are reciprocals: of a group's
// channels, of taps.x and of taps.y.
#define WINDOW_ARGUMENTS ivec4 inputs, outputs, taps, strides, dilations, pads
