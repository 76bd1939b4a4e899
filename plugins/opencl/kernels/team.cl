// A team is the work-items of a group that share one line of a tensor (see gpu::Teams). Before
// including this, define the type Partial and `Partial combine(Partial, Partial, int operation)`.
#include "tensor.cl"

#define MOST_ITEMS 256

typedef struct {
  int line;    // Counted over all groups. The last teams may be beyond the last line.
  int lane;    // This item's place in the team.
  int size;    // A power of two.
  int first;   // The local id of lane 0.
  int stride;  // From one lane's local id to the next.
} Team;

// `shape` is the size wanted, and whether neighbouring items take neighbouring lines.
INLINE Team join_team(int2 shape, int group_size) {
  const int item = get_local_id(0);
  Team team;
  team.size = min(shape.x, group_size);
  const int size_bits = 31 - clz(team.size);
  const int teams = group_size >> size_bits;
  const int place = shape.y ? item & (teams - 1) : item >> size_bits;
  team.line = get_group_id(0) * teams + place;
  team.lane = shape.y ? item >> (31 - clz(teams)) : item & (team.size - 1);
  team.first = shape.y ? place : place << size_bits;
  team.stride = shape.y ? teams : 1;
  return team;
}

// Gives every lane the combination of all lanes' values, always in the same order. The whole group
// must call it. `room` has two elements an item, and may go straight to the next call.
INLINE Partial combine_team(Team team, Partial value, int operation, __local Partial* room) {
  __local Partial* lanes = room + team.first;
  __local Partial* leaders = lanes + get_local_size(0);
  const int leader_count = min(team.size, 16);
  lanes[team.lane * team.stride] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (team.lane < leader_count) {
#pragma unroll 4
    for (int i = team.lane + leader_count; i < team.size; i += leader_count) {
      value = combine(value, lanes[i * team.stride], operation);
    }
    leaders[team.lane * team.stride] = value;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  value = leaders[0];
#pragma unroll 4
  for (int i = 1; i < leader_count; ++i) {
    value = combine(value, leaders[i * team.stride], operation);
  }
  return value;
}
