// Helpers that every program includes, after arguments.h and the macros for ops (OP_Relu) and types
// (TYPE_f32). In all the kernels, a quad is four adjacent values, held in a float4.

#define KERNEL kernel __attribute__((reqd_work_group_size(64, 1, 1))) void

// Tensors share buffers, and sub-buffers would have to be aligned, so each comes with its offset in bytes.
#define TENSOR(name) global uchar *name##_buffer, int name##_offset
#define ELEMENTS(type, name) ((global type*)(name##_buffer + name##_offset))

int divide_up(int count, int size) { return (count + size - 1) / size; }

// The first `count` of four adjacent floats, and zeros for the rest.
float4 load_quad(global const float* from, int count) {
  if (count >= 4) return vload4(0, from);
  return (float4)(count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0);
}

void store_quad(float4 values, global float* to, int count) {
  if (count >= 4) {
    vstore4(values, 0, to);
    return;
  }
  if (count > 0) to[0] = values.x;
  if (count > 1) to[1] = values.y;
  if (count > 2) to[2] = values.z;
}

int4 strides_of(const struct LoopNest* loops, int axis) {
  return (int4)(loops->tensors[0].strides[axis], loops->tensors[1].strides[axis], loops->tensors[2].strides[axis],
                loops->tensors[3].strides[axis]);
}

// The offset in each of the four tensors, for a flat position over the axes from `first` on.
int4 offsets_from(const struct LoopNest* loops, int first, int position) {
  int4 offsets = 0;
  // The count is fixed, so that the compiler unrolls the loop and keeps the struct in constant registers.
  for (int axis = 0; axis < max_axes; ++axis) {
    if (axis < first || axis >= loops->rank) continue;
    offsets += position % loops->sizes[axis] * strides_of(loops, axis);
    position /= loops->sizes[axis];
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

// Where the results of a convolution or a GEMM are stored, and the fused ops (epilogue) to apply first.
struct StoreArgs {
  global const struct EpilogueHeader* epilogue;
  global const float* operand;
  global float* output;
  struct Pitches pitches;
};

#define STORE_ARGS TENSOR(epilogue), TENSOR(operand), TENSOR(output), struct Pitches pitches
#define STORE_ARGS_INITIALIZER \
  {ELEMENTS(struct EpilogueHeader, epilogue), ELEMENTS(float, operand), ELEMENTS(float, output), pitches}

// Loads a block: four channels of four rows (pixels). A row of -1 does not exist; its values are not used.
float16 load_block(global const float* from, int pitch, int4 rows, int count) {
  const int4 at = (rows < 0 ? 0 : rows) * pitch;
  return (float16)(load_quad(from + at.x, count), load_quad(from + at.y, count),
                   load_quad(from + at.z, count), load_quad(from + at.w, count));
}

float16 table_row(global const struct EpilogueHeader* epilogue, int row, int channel) {
  const float4 values = vload4(0, (global const float*)(epilogue + 1) + row * epilogue->width + channel);
  return (float16)(values, values, values, values);
}

// Applies the epilogue to a block while it is in registers, and stores `count` of its channels.
void finish_block(const struct StoreArgs* store_args, float16 block, int4 rows, int channel, int count) {
  if (count <= 0) return;
  global const struct EpilogueHeader* epilogue = store_args->epilogue;
  for (int i = 0; i < epilogue->count; ++i) {
    const struct EpilogueStep step = epilogue->steps[i];
    const float16 other =
        step.row >= 0 ? table_row(epilogue, step.row, channel)
                      : load_block(store_args->operand + channel, store_args->pitches.operand, rows, count);
    if (step.op == OP_Requantize) {
      block = block * other + table_row(epilogue, step.row + 1, channel);
      block = fmin(fmax(block, table_row(epilogue, step.row + 2, channel)),
                   table_row(epilogue, step.row + 3, channel));
      block = rint(block) * table_row(epilogue, step.row + 4, channel) +
              table_row(epilogue, step.row + 5, channel);
    } else {
      block = apply(step.op, block, other, step.alpha, step.beta);
    }
  }
  global float* to = store_args->output + channel;
  const int4 at = rows * store_args->pitches.output;
  if (rows.x >= 0) store_quad(block.s0123, to + at.x, count);
  if (rows.y >= 0) store_quad(block.s4567, to + at.y, count);
  if (rows.z >= 0) store_quad(block.s89ab, to + at.z, count);
  if (rows.w >= 0) store_quad(block.scdef, to + at.w, count);
}
