// Reductions and softmax. A line is the set of elements that are reduced together. `kept` loops over the
// lines and `along` over one line, each in both the input and the output. `items_per_line` work-items share a
// line. They are adjacent if its elements are contiguous; otherwise adjacent work-items take adjacent lines.

#define LINES struct LoopNest kept, struct LoopNest along, int items_per_line, TENSOR(input), TENSOR(output)

struct LinePart {
  // The line's index in the work-group, and the work-item's index among those that share the line.
  int slot;
  int part;
  // 0 for a line beyond the last, whose work-items still have to reach the barriers.
  int length;
  int4 start;
};

struct LinePart line_part_of(const struct LoopNest* kept, const struct LoopNest* along, int items_per_line) {
  const int item = get_local_id(0);
  const int lines = group_size / items_per_line;
  const bool adjacent = along->tensors[0].strides[0] == 1;
  struct LinePart share;
  share.slot = adjacent ? item / items_per_line : item % lines;
  share.part = adjacent ? item % items_per_line : item / lines;
  const int line = get_group_id(0) * lines + share.slot;
  share.length = line < kept->count ? along->count : 0;
  share.start = offsets_from(kept, 0, line);
  return share;
}

float fold(int op, float total, float value) {
  switch (op) {
    case OP_Multiply: return total * value;
    case OP_Minimum: return value < total || isnan(value) ? value : total;
    case OP_Maximum: return value > total || isnan(value) ? value : total;
    default: return total + value;
  }
}

// Combines the partial results. Every work-item of the line gets the line's total.
float fold_parts(int op, float own, local float* parts, const struct LinePart* share, int items_per_line) {
  parts += share->slot * items_per_line;
  parts[share->part] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  float total = parts[0];
  for (int part = 1; part < items_per_line; ++part) total = fold(op, total, parts[part]);
  return total;
}

KERNEL reduce(int op, float first, float divisor, LINES) {
  local float parts[group_size];
  const struct LinePart share = line_part_of(&kept, &along, items_per_line);
  float total = first;
  for (int i = share.part; i < share.length; i += items_per_line)
    total = fold(op, total, ELEMENTS(float, input)[share.start.x + offsets_from(&along, 0, i).x]);
  total = fold_parts(op, total, parts, &share, items_per_line);
  if (share.part == 0 && share.length > 0) ELEMENTS(float, output)[share.start.y] = total / divisor;
}

KERNEL softmax(int logarithm, LINES) {
  local float maxima[group_size];
  local float sums[group_size];
  const struct LinePart share = line_part_of(&kept, &along, items_per_line);
  global const float* x = ELEMENTS(float, input) + share.start.x;
  global float* y = ELEMENTS(float, output) + share.start.y;
  const int4 step = strides_of(&along, 0);
  float largest = -INFINITY;
  for (int i = share.part; i < share.length; i += items_per_line) largest = fmax(largest, x[i * step.x]);
  largest = fold_parts(OP_Maximum, largest, maxima, &share, items_per_line);
  float sum = 0;
  for (int i = share.part; i < share.length; i += items_per_line) sum += exp(x[i * step.x] - largest);
  sum = fold_parts(OP_Add, sum, sums, &share, items_per_line);
  for (int i = share.part; i < share.length; i += items_per_line) {
    const float shifted = x[i * step.x] - largest;
    y[i * step.y] = logarithm ? shifted - log(sum) : exp(shifted) / sum;
  }
}
