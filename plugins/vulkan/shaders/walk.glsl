// Where element `index` of a gpu::Walk is in one of its operands.
int locate(uint index, int operand) {
  int offset = 0;
  int axis = 0;
  [[dont_unroll]] for (; axis < 7 && NTH(extents, axis + 1) != 0; ++axis) {
    const uint rest = index / NTH(extents, axis);
    offset += int(index - rest * NTH(extents, axis)) * NTH(walk_strides, 8 * operand + axis);
    index = rest;
  }
  return offset + int(index) * NTH(walk_strides, 8 * operand + axis);
}

// Along the innermost axis.
int inner_stride(int operand) {
  return walk_strides[2 * operand].x;
}
