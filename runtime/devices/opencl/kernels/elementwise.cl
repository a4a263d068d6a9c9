// Elementwise ops. The LoopNest's tensors are three operands and the result.

#define OPERANDS                                                                                       \
  int op, float alpha, float beta, int4 types, struct LoopNest loops, TENSOR(a), TENSOR(b), TENSOR(c), \
      TENSOR(y)

// The offsets of a quad along the innermost axis. `count` receives the number of valid elements from there
// on.
int4 quad_offsets(const struct LoopNest* loops, int quad, int* count) {
  const int quads = divide_up(loops->sizes[0], 4);
  const int first = quad % quads * 4;
  *count = quad / quads < loops->count / loops->sizes[0] ? loops->sizes[0] - first : 0;
  return offsets_from(loops, 1, quad / quads) + first * strides_of(loops, 0);
}

float4 load_or_repeat(global const float* from, int stride, int count) {
  return stride == 0 ? (float4)(from[0]) : load_quad(from, count);
}

float16 load_four(global const float* from, int4 at, int stride, int4 counts) {
  return (
      float16)(load_or_repeat(from + at.x, stride, counts.x), load_or_repeat(from + at.y, stride, counts.y),
               load_or_repeat(from + at.z, stride, counts.z), load_or_repeat(from + at.w, stride, counts.w));
}

// The ops of apply() in common.cl, on floats that are adjacent or repeated along the innermost axis.
KERNEL map_quads(OPERANDS) {
  const int first = get_group_id(0) * 4 * group_size + get_local_id(0);
  int n0, n1, n2, n3;
  const int4 p0 = quad_offsets(&loops, first, &n0);
  const int4 p1 = quad_offsets(&loops, first + group_size, &n1);
  const int4 p2 = quad_offsets(&loops, first + 2 * group_size, &n2);
  const int4 p3 = quad_offsets(&loops, first + 3 * group_size, &n3);
  const int4 counts = (int4)(n0, n1, n2, n3);
  const float16 left =
      load_four(ELEMENTS(float, a), (int4)(p0.x, p1.x, p2.x, p3.x), loops.tensors[0].strides[0], counts);
  const float16 right =
      load_four(ELEMENTS(float, b), (int4)(p0.y, p1.y, p2.y, p3.y), loops.tensors[1].strides[0], counts);
  const float16 result = apply(op, left, right, alpha, beta);
  store_quad(result.s0123, ELEMENTS(float, y) + p0.w, n0);
  store_quad(result.s4567, ELEMENTS(float, y) + p1.w, n1);
  store_quad(result.s89ab, ELEMENTS(float, y) + p2.w, n2);
  store_quad(result.scdef, ELEMENTS(float, y) + p3.w, n3);
}

// Applies an epilogue's steps directly to the input, for a Requantize that is not fused into another op.
KERNEL map_rows(int rows, int channels, TENSOR(input), STORE_ARGS) {
  const int quads = divide_up(channels, 4);
  const int channel = (int)get_global_id(0) % quads * 4;
  int4 own = (int)get_global_id(0) / quads * 4 + (int4)(0, 1, 2, 3);
  own = own < rows ? own : -1;
  const struct StoreArgs store_args = STORE_ARGS_INITIALIZER;
  finish_block(&store_args,
               load_block(ELEMENTS(float, input) + channel, pitches.input, own, channels - channel), own,
               channel, channels - channel);
}

long load_integer(global const uchar* from, int type, int at) {
  switch (type) {
    case TYPE_boolean: return from[at] != 0;
    case TYPE_u8: return from[at];
    case TYPE_i8: return ((global const char*)from)[at];
    case TYPE_u16: return ((global const ushort*)from)[at];
    case TYPE_i16: return ((global const short*)from)[at];
    case TYPE_u32: return ((global const uint*)from)[at];
    case TYPE_i32: return ((global const int*)from)[at];
    default: return ((global const long*)from)[at];
  }
}

// A value that is out of range wraps around.
void store_integer(long value, global uchar* to, int type, int at) {
  switch (type) {
    case TYPE_boolean: to[at] = value != 0; break;
    case TYPE_u8:
    case TYPE_i8: to[at] = value; break;
    case TYPE_u16:
    case TYPE_i16: ((global ushort*)to)[at] = value; break;
    case TYPE_u32:
    case TYPE_i32: ((global uint*)to)[at] = value; break;
    default: ((global long*)to)[at] = value;
  }
}

float load_real(global const uchar* from, int type, int at) {
  if (type == TYPE_f32) return ((global const float*)from)[at];
  return type == TYPE_f16 ? vload_half(at, (global const half*)from) : (float)load_integer(from, type, at);
}

// Conversion to an integer saturates, and NaN becomes 0.
void store_real(float value, global uchar* to, int type, int at) {
  const float number = isnan(value) ? 0 : value;
  const long whole = number >= 0x1p63F ? LONG_MAX : (long)fmax(number, -0x1p63F);
  switch (type) {
    case TYPE_f32: ((global float*)to)[at] = value; break;
    case TYPE_f16: vstore_half_rte(value, at, (global half*)to); break;
    case TYPE_boolean: to[at] = value != 0; break;
    case TYPE_u8: to[at] = convert_uchar_sat(whole); break;
    case TYPE_i8: to[at] = convert_char_sat(whole); break;
    case TYPE_u16: ((global ushort*)to)[at] = convert_ushort_sat(whole); break;
    case TYPE_i16: ((global short*)to)[at] = convert_short_sat(whole); break;
    case TYPE_u32: ((global uint*)to)[at] = convert_uint_sat(whole); break;
    case TYPE_i32: ((global int*)to)[at] = convert_int_sat(whole); break;
    default: ((global long*)to)[at] = whole;
  }
}

// The ops that mean the same for floats and for integers.
#define COMMON_CASES(a, b, c)                      \
  case OP_Equal: return a == b;                    \
  case OP_NotEqual: return a != b;                 \
  case OP_Less: return a < b;                      \
  case OP_LessEqual: return a <= b;                \
  case OP_Greater: return a > b;                   \
  case OP_GreaterEqual: return a >= b;             \
  case OP_LogicalAnd: return a != 0 && b != 0;     \
  case OP_LogicalOr: return a != 0 || b != 0;      \
  case OP_LogicalXor: return (a != 0) != (b != 0); \
  case OP_LogicalNot: return a == 0;               \
  case OP_Select: return a != 0 ? b : c;           \
  case OP_Convert: return a

float softplus(float x) { return fmax(x, 0.0F) + log1p(exp(-fabs(x))); }

float real_result(int op, float a, float b, float c, float alpha, float beta) {
  switch (op) {
    COMMON_CASES(a, b, c);
    case OP_Abs: return fabs(a);
    case OP_Negative: return -a;
    case OP_Sign: return a == 0 || isnan(a) ? a : copysign(1.0F, a);
    case OP_Floor: return floor(a);
    case OP_Ceiling: return ceil(a);
    case OP_Round: return rint(a);
    case OP_Sqrt: return sqrt(a);
    case OP_Exp: return exp(a);
    case OP_Log: return log(a);
    case OP_Erf: return erf(a);
    case OP_Sin: return sin(a);
    case OP_Cos: return cos(a);
    case OP_Tan: return tan(a);
    case OP_Asin: return asin(a);
    case OP_Acos: return acos(a);
    case OP_Atan: return atan(a);
    case OP_Sinh: return sinh(a);
    case OP_Cosh: return cosh(a);
    case OP_Tanh: return tanh(a);
    case OP_Asinh: return asinh(a);
    case OP_Acosh: return acosh(a);
    case OP_Atanh: return atanh(a);
    case OP_Elu: return a < 0 ? alpha * expm1(a) : a;
    case OP_SoftPlus: return softplus(a);
    case OP_Mish: return a * tanh(softplus(a));
    case OP_Gelu: return a * erfc(-a * M_SQRT1_2_F) / 2;
    case OP_GeluTanh: return a * (1 + tanh(M_2_SQRTPI_F * M_SQRT1_2_F * (a + 0.044715F * a * a * a))) / 2;
    case OP_IsNaN: return isnan(a);
    case OP_Power: return b == 2 ? a * a : pow(a, b);
    case OP_Mod:
    case OP_FloorMod: {
      const float rest = fmod(a, b);
      return op == OP_FloorMod && rest != 0 && (rest > 0) != (b > 0) ? rest + b : rest;
    }
    case OP_Quantize: return rint(a / b) + c;
    case OP_Dequantize: return (a - c) * b;
    default: return apply(op, a, b, alpha, beta).s0;
  }
}

// Any op that has a float among its operands or as its result.
KERNEL map_reals(OPERANDS) {
  if (get_global_id(0) >= loops.count) return;
  const int4 at = offsets_from(&loops, 0, get_global_id(0));
  const float result = real_result(op, load_real(ELEMENTS(uchar, a), types.x, at.x),
                                   load_real(ELEMENTS(uchar, b), types.y, at.y),
                                   load_real(ELEMENTS(uchar, c), types.z, at.z), alpha, beta);
  store_real(result, ELEMENTS(uchar, y), types.w, at.w);
}

// Unsigned arithmetic wraps, where signed overflow would be undefined.
long integer_result(int op, long a, long b, long c) {
  switch (op) {
    COMMON_CASES(a, b, c);
    case OP_Add: return (ulong)a + (ulong)b;
    case OP_Subtract: return (ulong)a - (ulong)b;
    case OP_Multiply: return (ulong)a * (ulong)b;
    case OP_Negative: return -(ulong)a;
    case OP_Abs: return abs(a);
    case OP_Minimum: return min(a, b);
    case OP_Maximum: return max(a, b);
    case OP_BitwiseAnd: return a & b;
    case OP_BitwiseOr: return a | b;
    case OP_BitwiseXor: return a ^ b;
    default: return ~a;
  }
}

KERNEL map_integers(OPERANDS) {
  if (get_global_id(0) >= loops.count) return;
  const int4 at = offsets_from(&loops, 0, get_global_id(0));
  const long result = integer_result(op, load_integer(ELEMENTS(uchar, a), types.x, at.x),
                                     load_integer(ELEMENTS(uchar, b), types.y, at.y),
                                     load_integer(ELEMENTS(uchar, c), types.z, at.z));
  store_integer(result, ELEMENTS(uchar, y), types.w, at.w);
}
