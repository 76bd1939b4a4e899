// A team is the work-items of a group that share one line of a tensor (see gpu::Teams). Before
// including this, define the type Partial and `Partial combine(Partial, Partial, int operation)`.

struct Team {
  int line;    // Counted over all groups. The last teams may be beyond the last line.
  int lane;    // This item's place in the team.
  int size;    // A power of two.
  int first;   // The local index of lane 0.
  int stride;  // From one lane's local index to the next.
};

shared Partial team_room[2 * GROUP_SIZE];

// `shape` is the size wanted, and whether neighbouring items take neighbouring lines.
Team join_team(ivec2 shape) {
  const int item = local_index();
  const int size = min(shape.x, GROUP_SIZE);
  const int teams = GROUP_SIZE >> findMSB(size);
  const int first_line = int(group_index()) * teams;
  if (shape.y != 0) {
    const int place = item & (teams - 1);
    return Team(first_line + place, item >> findMSB(teams), size, place, teams);
  }
  return Team(first_line + (item >> findMSB(size)), item & (size - 1), size, item & -size, 1);
}

// Gives every lane the combination of all lanes' values, always in the same order. The whole group
// must call it.
#ifdef SUBGROUPS

Partial combine_team(Team team, Partial value, int operation) {
  const int span = team.size * team.stride;
  FOR_EACH(bit, findMSB(SUBGROUP_SIZE)) {
    const Partial other = subgroupShuffleXor(value, 1 << bit);
    if (1 << bit >= team.stride && 1 << bit < span) {
      value = combine(value, other, operation);
    }
  }
  if (span > SUBGROUP_SIZE) {
    const int gap = max(SUBGROUP_SIZE, team.stride);
    team_room[local_index()] = value;
    barrier();
    value = team_room[team.first];
    for (int i = gap; i < span; i += gap) {
      value = combine(value, team_room[team.first + i], operation);
    }
    barrier();
  }
  return value;
}

#else

Partial combine_team(Team team, Partial value, int operation) {
  const int leaders = GROUP_SIZE + team.first;
  const int leader_count = min(team.size, 16);
  team_room[local_index()] = value;
  barrier();
  if (team.lane < leader_count) {
    for (int i = team.lane + leader_count; i < team.size; i += leader_count) {
      value = combine(value, team_room[team.first + i * team.stride], operation);
    }
    team_room[leaders + team.lane * team.stride] = value;
  }
  barrier();
  value = team_room[leaders];
  for (int i = 1; i < leader_count; ++i) {
    value = combine(value, team_room[leaders + i * team.stride], operation);
  }
  return value;
}

#endif
