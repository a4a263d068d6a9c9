// Copies elements of any type. The LoopNest's tensors are the source and the target.

void move_element(int size, global const uchar* from, int source, global uchar* to, int target) {
  switch (size) {
    case 1: to[target] = from[source]; break;
    case 2: ((global ushort*)to)[target] = ((global const ushort*)from)[source]; break;
    case 4: ((global uint*)to)[target] = ((global const uint*)from)[source]; break;
    default: ((global uint2*)to)[target] = ((global const uint2*)from)[source];
  }
}

// A strided copy. `table` may give an axis's source indices; -1 there selects `filler`, the padding value.
KERNEL move(int size, struct LoopNest loops, struct Lookups lookups, TENSOR(table), TENSOR(filler),
            TENSOR(from), TENSOR(to)) {
  int position = get_global_id(0);
  if (position >= loops.count) return;
  int source = 0;
  int target = 0;
  bool fills = false;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (axis >= loops.rank) continue;
    const int index = position % loops.sizes[axis];
    const int taken = lookups.starts[axis] < 0 ? index : ELEMENTS(int, table)[lookups.starts[axis] + index];
    fills |= taken < 0;
    source += taken * loops.tensors[0].strides[axis];
    target += index * loops.tensors[1].strides[axis];
    position /= loops.sizes[axis];
  }
  move_element(size, fills ? ELEMENTS(uchar, filler) : ELEMENTS(uchar, from), fills ? 0 : source,
               ELEMENTS(uchar, to), target);
}

// Transposes 4-byte elements that are contiguous along axis 0 in the target and along axis 1 in the source.
// They pass through local memory, so that both the reads and the writes coalesce.
KERNEL transpose(struct LoopNest loops, TENSOR(from), TENSOR(to)) {
  // The spare column puts a column's elements in different banks.
  local uint tile[transposed_side][transposed_side + 1];
  const int4 plane = offsets_from(&loops, 2, get_group_id(2));
  const int first_x = get_group_id(0) * transposed_side;
  const int first_y = get_group_id(1) * transposed_side;
  const int fast = get_local_id(0) % transposed_side;
  const int lines = group_size / transposed_side;
  for (int slow = get_local_id(0) / transposed_side; slow < transposed_side; slow += lines) {
    if (first_x + slow < loops.sizes[0] && first_y + fast < loops.sizes[1])
      tile[slow][fast] =
          ELEMENTS(uint, from)[plane.x + (first_x + slow) * loops.tensors[0].strides[0] + first_y + fast];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int slow = get_local_id(0) / transposed_side; slow < transposed_side; slow += lines) {
    if (first_x + fast < loops.sizes[0] && first_y + slow < loops.sizes[1])
      ELEMENTS(uint, to)
      [plane.y + (first_y + slow) * loops.tensors[1].strides[1] + first_x + fast] = tile[fast][slow];
  }
}
