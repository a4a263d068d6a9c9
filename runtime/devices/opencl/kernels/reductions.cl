// `kept` walks the lines and `along` one line, each in the input and the output. `sharers` work-items divide
// a line. They are neighbours if its elements are, and otherwise neighbours take neighbouring lines.

#define LINES struct Walk kept, struct Walk along, int sharers, TENSOR(input), TENSOR(output)

struct Share {
  // The line's place in the work-group, and the work-item's among its sharers.
  int slot;
  int part;
  // 0 for a line beyond the last, whose work-items still have to reach the barriers.
  int length;
  int4 start;
};

struct Share own_share(const struct Walk *kept, const struct Walk *along, int sharers) {
  const int item = get_local_id(0);
  const int lines = group_size / sharers;
  const bool adjacent = along->strides[0][0] == 1;
  struct Share share;
  share.slot = adjacent ? item / sharers : item % lines;
  share.part = adjacent ? item % sharers : item / lines;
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

// Every sharer gets the whole line's total.
float fold_shares(int op, float own, local float *parts, const struct Share *share, int sharers) {
  parts += share->slot * sharers;
  parts[share->part] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  float total = parts[0];
  for (int part = 1; part < sharers; ++part) total = fold(op, total, parts[part]);
  return total;
}

KERNEL reduce(int op, float first, float divisor, LINES) {
  local float parts[group_size];
  const struct Share share = own_share(&kept, &along, sharers);
  float total = first;
  for (int i = share.part; i < share.length; i += sharers)
    total = fold(op, total, ELEMENTS(float, input)[share.start.x + offsets_from(&along, 0, i).x]);
  total = fold_shares(op, total, parts, &share, sharers);
  if (share.part == 0 && share.length > 0) ELEMENTS(float, output)[share.start.y] = total / divisor;
}

KERNEL softmax(int logarithm, LINES) {
  local float maxima[group_size];
  local float sums[group_size];
  const struct Share share = own_share(&kept, &along, sharers);
  global const float *x = ELEMENTS(float, input) + share.start.x;
  global float *y = ELEMENTS(float, output) + share.start.y;
  const int4 step = strides_of(&along, 0);
  float largest = -INFINITY;
  for (int i = share.part; i < share.length; i += sharers) largest = fmax(largest, x[i * step.x]);
  largest = fold_shares(OP_Maximum, largest, maxima, &share, sharers);
  float sum = 0;
  for (int i = share.part; i < share.length; i += sharers) sum += exp(x[i * step.x] - largest);
  sum = fold_shares(OP_Add, sum, sums, &share, sharers);
  for (int i = share.part; i < share.length; i += sharers) {
    const float shifted = x[i * step.x] - largest;
    y[i * step.y] = logarithm ? shifted - log(sum) : exp(shifted) / sum;
  }
}
