// What every program starts with, after arguments.h and the numbers of the ops (OP_Relu) and types (TYPE_f32).

#define KERNEL kernel __attribute__((reqd_work_group_size(64, 1, 1))) void

// Tensors share buffers, and sub-buffers would have to be aligned, so each comes with its offset in bytes.
#define TENSOR(name) global uchar *name##_buffer, int name##_offset
#define ELEMENTS(type, name) ((global type *)(name##_buffer + name##_offset))

int divide_up(int count, int size) { return (count + size - 1) / size; }

// The first `count` of four adjacent floats, and zeros for the rest.
float4 load_quad(global const float *from, int count) {
  if (count >= 4) return vload4(0, from);
  return (float4)(count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0);
}

void store_quad(float4 values, global float *to, int count) {
  if (count >= 4) {
    vstore4(values, 0, to);
    return;
  }
  if (count > 0) to[0] = values.x;
  if (count > 1) to[1] = values.y;
  if (count > 2) to[2] = values.z;
}

int4 strides_of(const struct Walk *walk, int axis) {
  return (int4)(walk->strides[0][axis], walk->strides[1][axis], walk->strides[2][axis], walk->strides[3][axis]);
}

// The offsets in the walk's tensors, for a position among its axes from `first` on.
int4 offsets_from(const struct Walk *walk, int first, int position) {
  int4 offsets = 0;
  // A fixed count, so that the compiler unrolls it and keeps the walk in constant registers.
  for (int axis = 0; axis < most_axes; ++axis) {
    if (axis < first || axis >= walk->rank) continue;
    offsets += position % walk->sizes[axis] * strides_of(walk, axis);
    position /= walk->sizes[axis];
  }
  return offsets;
}

// The cheap and common elementwise ops. All the work-items take the same branch.
float16 apply(int op, float16 a, float16 b, float alpha, float beta) {
  switch (op) {
    case OP_Add: return a + b;
    case OP_Subtract: return a - b;
    case OP_Multiply: return a * b;
    case OP_Divide: return a / b;
    case OP_Minimum: return b < a || b != b ? b : a;
    case OP_Maximum: return b > a || b != b ? b : a;
    case OP_PRelu: return a < 0 ? a * b : a;
    case OP_Relu: return a < 0 ? 0 : a;
    case OP_LeakyRelu: return a < 0 ? a * alpha : a;
    case OP_Clamp: a = a < alpha ? alpha : a; return a > beta ? beta : a;
    case OP_HardSigmoid: a = a * alpha + beta; return a < 0 ? 0 : a > 1 ? 1 : a;
    case OP_HSwish: return a * clamp(a / 6 + 0.5F, 0.0F, 1.0F);
    default: return (op == OP_Swish ? a : 1) / (1 + exp(-a));
  }
}

// Where the results of a convolution or a product go, and what happens to them on the way.
struct Outlet {
  global const struct Tail *tail;
  global const float *operand;
  global float *output;
  struct Pitches pitches;
};

#define OUTLET TENSOR(tail), TENSOR(operand), TENSOR(output), struct Pitches pitches
#define THE_OUTLET {ELEMENTS(struct Tail, tail), ELEMENTS(float, operand), ELEMENTS(float, output), pitches}

// Four channels of four rows. A row of -1 is not there.
float16 load_block(global const float *from, int pitch, int4 rows, int count) {
  const int4 at = (rows < 0 ? 0 : rows) * pitch;
  return (float16)(load_quad(from + at.x, count), load_quad(from + at.y, count), load_quad(from + at.z, count),
                   load_quad(from + at.w, count));
}

float16 table_row(global const struct Tail *tail, int row, int channel) {
  const float4 values = vload4(0, (global const float *)(tail + 1) + row * tail->width + channel);
  return (float16)(values, values, values, values);
}

// Takes such a block through the tail while it is in registers, and stores `count` of its channels.
void finish_block(const struct Outlet *outlet, float16 block, int4 rows, int channel, int count) {
  if (count <= 0) return;
  global const struct Tail *tail = outlet->tail;
  for (int i = 0; i < tail->count; ++i) {
    const struct TailStep step = tail->steps[i];
    const float16 other = step.row >= 0
                              ? table_row(tail, step.row, channel)
                              : load_block(outlet->operand + channel, outlet->pitches.operand, rows, count);
    if (step.op == OP_Requantize) {
      block = block * other + table_row(tail, step.row + 1, channel);
      block = fmin(fmax(block, table_row(tail, step.row + 2, channel)), table_row(tail, step.row + 3, channel));
      block = rint(block) * table_row(tail, step.row + 4, channel) + table_row(tail, step.row + 5, channel);
    } else {
      block = apply(step.op, block, other, step.alpha, step.beta);
    }
  }
  global float *to = outlet->output + channel;
  const int4 at = rows * outlet->pitches.output;
  if (rows.x >= 0) store_quad(block.s0123, to + at.x, count);
  if (rows.y >= 0) store_quad(block.s4567, to + at.y, count);
  if (rows.z >= 0) store_quad(block.s89ab, to + at.z, count);
  if (rows.w >= 0) store_quad(block.scdef, to + at.w, count);
}
