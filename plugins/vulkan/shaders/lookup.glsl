#include "integers.glsl"
#include "walk.glsl"

STATUS;

// The place in x that INDICES name for an element of a gather's result or a scatter's updates. If
// an index is out of range, the run fails and this is -1.
int look_up(int element) {
  int place = locate(element, 0);
  const int first = locate(element, 1);
  [[dont_unroll]] for (int i = 0; i < depth; ++i) {
    const Wide stored = load_integer(INDICES, first + i);
    const int index = int(stored.x) + (int(stored.x) < 0 ? NTH(limits, i) : 0);
    if (stored != widen(int(stored.x)) || index < 0 || index >= NTH(limits, i)) {
      has_failed = 1;
      return -1;
    }
    place += index * NTH(steps, i);
  }
  return place;
}
