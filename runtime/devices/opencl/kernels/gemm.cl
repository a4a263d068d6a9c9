// Convolutions and GEMM on channels-last data. A position is an output pixel, and a tap is a kernel element.

#ifdef HALF_WEIGHTS
#define WEIGHT half
#define load_weights vload_half4
#else
#define WEIGHT float
#define load_weights vload4
#endif

// The type that tiles are held and multiplied in. Sums across tiles are always floats.
#ifdef HALF_ARITHMETIC
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half4 real4;
#define to_real4 convert_half4
#else
typedef float4 real4;
#define to_real4 convert_float4
#endif

// A work-item computes four columns of eight rows, which lie eight apart. Adjacent work-items then read
// adjacent quads of local memory, and write adjacent quads of a row.
enum {
  depth_quads = tile_depth / 4,
  column_quads = tile_columns / 4,
  own_rows = 8,
  tile_quads = tile_depth * column_quads
};

struct Tiles {
  real4 a[depth_quads][tile_rows];
  real4 b[tile_depth * column_quads];
};

void multiply_tiles(local const struct Tiles* tiles, float4* sums) {
  const int column = get_local_id(0) % column_quads;
  const int row = get_local_id(0) / column_quads;
  real4 parts[own_rows];
#pragma unroll
  for (int i = 0; i < own_rows; ++i) parts[i] = 0;
#pragma unroll
  for (int quad = 0; quad < depth_quads; ++quad) {
    local const real4* b = tiles->b + quad * 4 * column_quads + column;
    const real4 b0 = b[0], b1 = b[column_quads], b2 = b[2 * column_quads], b3 = b[3 * column_quads];
#pragma unroll
    for (int i = 0; i < own_rows; ++i) {
      const real4 a = tiles->a[quad][row + 8 * i];
      parts[i] = a.w * b3 + (a.z * b2 + (a.y * b1 + (a.x * b0 + parts[i])));
    }
  }
#pragma unroll
  for (int i = 0; i < own_rows; ++i) sums[i] += convert_float4(parts[i]);
}

// Where the windows of four positions begin. A position beyond the last has sample -1.
struct Windows {
  int4 sample;
  int4 y;
  int4 x;
};

struct Windows windows_at(const struct Geometry* g, int4 positions) {
  const int4 line = positions / g->x.count;
  const int4 sample = line / g->y.count;
  const struct Windows windows = {sample < g->samples ? sample : -1,
                                  line % g->y.count * g->y.stride + g->y.start,
                                  positions % g->x.count * g->x.stride + g->x.start};
  return windows;
}

int4 output_rows(const struct Geometry* g, int4 positions) {
  const int4 line = positions / g->x.count;
  const int4 sample = line / g->y.count;
  const int4 y = line % g->y.count * g->y.out_step + g->y.out_start;
  const int4 x = positions % g->x.count * g->x.out_step + g->x.out_start;
  return sample < g->samples ? (sample * g->y.out + y) * g->x.out + x : -1;
}

// Up to four channels under one tap of each window, with zeros for the padding.
float16 load_tap(const struct Geometry* g, const struct Windows* windows, global const float* input,
                 int pitch, int tap_y, int tap_x, int count) {
  const int4 y = windows->y + tap_y * g->y.dilation;
  const int4 x = windows->x + tap_x * g->x.dilation;
  const int4 inside = windows->sample >= 0 && y >= 0 && y < g->y.in && x >= 0 && x < g->x.in;
  const int4 counts = inside & count;
  const int4 at = inside & ((windows->sample * g->y.in + y) * g->x.in + x) * pitch;
  return (float16)(load_quad(input + at.x, counts.x), load_quad(input + at.y, counts.y),
                   load_quad(input + at.z, counts.z), load_quad(input + at.w, counts.w));
}

// The GEMM's depth runs over the taps, and within each tap over its channels in quads.
int depth_in_quads(const struct Geometry* g) { return g->y.taps * g->x.taps * divide_up(g->channels, 4); }

float16 load_depth(const struct Geometry* g, const struct Windows* windows, global const float* input,
                   int pitch, int quad) {
  if (quad >= depth_in_quads(g)) return 0;
  const int tap = quad / divide_up(g->channels, 4);
  const int channel = quad % divide_up(g->channels, 4) * 4;
  return load_tap(g, windows, input + get_group_id(2) * g->channels + channel, pitch, tap / g->x.taps,
                  tap % g->x.taps, g->channels - channel);
}

// The offset of this work-group's weights, in quads. Weights are packed as [group][tile of filters][depth, in
// whole tiles][filter].
int first_weight(const struct Geometry* g) {
  return (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * divide_up(depth_in_quads(g), depth_quads) *
         tile_quads;
}

// Sums every `step`th quad of the depth from `quad` on, in floats, for four positions and this work-item's
// four filters.
float16 sum_quads(const struct Geometry* g, int4 positions, global const float* input, int pitch,
                  global const WEIGHT* weights, int quad, int step) {
  const struct Windows windows = windows_at(g, positions);
  float16 sums = 0;
  for (; quad < depth_in_quads(g); quad += step) {
    const float16 a = load_depth(g, &windows, input, pitch, quad);
    const int weight = first_weight(g) + quad * 4 * column_quads + (int)get_local_id(0) % column_quads;
    const float4 b0 = load_weights(weight, weights);
    const float4 b1 = load_weights(weight + column_quads, weights);
    const float4 b2 = load_weights(weight + 2 * column_quads, weights);
    const float4 b3 = load_weights(weight + 3 * column_quads, weights);
    sums.s0123 += a.s0 * b0 + a.s1 * b1 + a.s2 * b2 + a.s3 * b3;
    sums.s4567 += a.s4 * b0 + a.s5 * b1 + a.s6 * b2 + a.s7 * b3;
    sums.s89ab += a.s8 * b0 + a.s9 * b1 + a.sa * b2 + a.sb * b3;
    sums.scdef += a.sc * b0 + a.sd * b1 + a.se * b2 + a.sf * b3;
  }
  return sums;
}

// Convolution as an implicit GEMM. The work-groups are [tile of positions][tile of filters][group].
KERNEL convolve(struct Geometry g, TENSOR(input), TENSOR(weights), STORE_ARGS) {
  local struct Tiles tiles;
  const int item = get_local_id(0);
  const int first = get_group_id(0) * tile_rows;
  // Four adjacent work-items load a pixel's adjacent quads.
  const int quad = item % depth_quads;
  const int row = item / depth_quads;
  const struct Windows windows = windows_at(&g, first + row + (int4)(0, 16, 32, 48));
  float4 sums[own_rows];
#pragma unroll
  for (int i = 0; i < own_rows; ++i) sums[i] = 0;

  const int depth = divide_up(depth_in_quads(&g), depth_quads);
  for (int tile = 0; tile < depth; ++tile) {
    const float16 a =
        load_depth(&g, &windows, ELEMENTS(float, input), pitches.input, tile * depth_quads + quad);
    tiles.a[quad][row] = to_real4(a.s0123);
    tiles.a[quad][row + 16] = to_real4(a.s4567);
    tiles.a[quad][row + 32] = to_real4(a.s89ab);
    tiles.a[quad][row + 48] = to_real4(a.scdef);
    const int weight = first_weight(&g) + tile * tile_quads + item;
    tiles.b[item] = to_real4(load_weights(weight, ELEMENTS(WEIGHT, weights)));
    tiles.b[item + group_size] = to_real4(load_weights(weight + group_size, ELEMENTS(WEIGHT, weights)));
    barrier(CLK_LOCAL_MEM_FENCE);
    multiply_tiles(&tiles, sums);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  const struct StoreArgs store_args = STORE_ARGS_INITIALIZER;
  const int filter = get_group_id(1) * tile_columns + item % column_quads * 4;
  for (int part = 0; part < 2; ++part) {
    float16 block = part == 0 ? (float16)(sums[0], sums[1], sums[2], sums[3])
                              : (float16)(sums[4], sums[5], sums[6], sums[7]);
    const int4 positions = first + item / column_quads + 32 * part + (int4)(0, 8, 16, 24);
#ifdef HALF_ARITHMETIC
    // An input or a partial sum was too large for f16.
    if (!all(isfinite(block)))
      block = sum_quads(&g, positions, ELEMENTS(float, input), pitches.input, ELEMENTS(WEIGHT, weights), 0, 1);
#endif
    finish_block(&store_args, block, output_rows(&g, positions), get_group_id(2) * g.filters + filter,
                 g.filters - filter);
  }
}

// A variant of convolve for so few positions that a tile would be nearly empty. A work-group computes four
// positions, and its work-items divide the depth among them.
KERNEL convolve_few(struct Geometry g, TENSOR(input), TENSOR(weights), STORE_ARGS) {
  local float16 parts[group_size];
  const int item = get_local_id(0);
  const int4 positions = (int)get_group_id(0) * 4 + (int4)(0, 1, 2, 3);
  float16 sums = sum_quads(&g, positions, ELEMENTS(float, input), pitches.input, ELEMENTS(WEIGHT, weights),
                           item / column_quads, group_size / column_quads);
  parts[item] = sums;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item >= column_quads) return;
  for (int other = item + column_quads; other < group_size; other += column_quads) sums += parts[other];
  const struct StoreArgs store_args = STORE_ARGS_INITIALIZER;
  const int filter = get_group_id(1) * tile_columns + item * 4;
  finish_block(&store_args, sums, output_rows(&g, positions), get_group_id(2) * g.filters + filter,
               g.filters - filter);
}

// A work-item computes four channels of four positions, and adjacent work-items the next channels. The
// weights are [tap][channel, in whole quads].
KERNEL convolve_depthwise(struct Geometry g, TENSOR(input), TENSOR(weights), STORE_ARGS) {
  const int quads = divide_up(g.channels, 4);
  const int quad = (int)get_global_id(0) % quads;
  const int4 positions = (int)get_global_id(0) / quads * 4 + (int4)(0, 1, 2, 3);
  const struct Windows windows = windows_at(&g, positions);
  const int count = g.channels - 4 * quad;
  float16 sums = 0;
  for (int y = 0; y < g.y.taps; ++y) {
    for (int x = 0; x < g.x.taps; ++x) {
      const float4 w = load_weights((y * g.x.taps + x) * quads + quad, ELEMENTS(WEIGHT, weights));
      sums += load_tap(&g, &windows, ELEMENTS(float, input) + 4 * quad, pitches.input, y, x, count) *
              (float16)(w, w, w, w);
    }
  }
  const struct StoreArgs store_args = STORE_ARGS_INITIALIZER;
  finish_block(&store_args, sums, output_rows(&g, positions), 4 * quad, count);
}

float4 load_strided(global const float* from, int stride, int count) {
  if (stride == 1) return load_quad(from, count);
  return (float4)(count > 0 ? from[0] : 0, count > 1 ? from[stride] : 0, count > 2 ? from[2 * stride] : 0,
                  count > 3 ? from[3 * stride] : 0);
}

// Multiplies operands that were not prepacked. The work-groups are [tile of rows][tile of columns][matrix].
KERNEL multiply(struct GemmShape p, struct LoopNest matrices, TENSOR(a), TENSOR(b), STORE_ARGS) {
  local struct Tiles tiles;
  const int item = get_local_id(0);
  const int4 starts = offsets_from(&matrices, 0, get_group_id(2));
  const int first = get_group_id(0) * tile_rows;
  const int column = get_group_id(1) * tile_columns + item % column_quads * 4;
  float4 sums[own_rows];
#pragma unroll
  for (int i = 0; i < own_rows; ++i) sums[i] = 0;

  for (int start = 0; start < p.depth; start += tile_depth) {
    for (int row = item / depth_quads; row < tile_rows; row += group_size / depth_quads) {
      const int k = start + item % depth_quads * 4;
      global const float* from = ELEMENTS(float, a) + starts.x + (first + row) * p.a_row + k * p.a_depth;
      tiles.a[item % depth_quads][row] =
          to_real4(load_strided(from, p.a_depth, first + row < p.rows ? p.depth - k : 0));
    }
    for (int at = item; at < tile_quads; at += group_size) {
      const int k = start + at / column_quads;
      global const float* from = ELEMENTS(float, b) + starts.y + k * p.b_depth + column * p.b_column;
      tiles.b[at] = to_real4(load_strided(from, p.b_column, k < p.depth ? p.columns - column : 0));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    multiply_tiles(&tiles, sums);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  const struct StoreArgs store_args = STORE_ARGS_INITIALIZER;
  for (int part = 0; part < 2; ++part) {
    const float16 block = part == 0 ? (float16)(sums[0], sums[1], sums[2], sums[3])
                                    : (float16)(sums[4], sums[5], sums[6], sums[7]);
    const int4 rows = first + item / column_quads + 32 * part + (int4)(0, 8, 16, 24);
    finish_block(&store_args, block, rows < p.rows ? (int)get_group_id(2) * p.rows + rows : -1, column,
                 p.columns - column);
  }
}
