// The kernels' arguments. Both C++ and OpenCL C read this file, so they cannot disagree on a layout.
// No struct has an array of arrays, since Mesa 22.3 gets the size of one wrong.
#ifndef OCELLUS_OPENCL_ARGUMENTS_H
#define OCELLUS_OPENCL_ARGUMENTS_H

enum {
  // Every kernel uses this work-group size, which all GPUs support and which fills an AMD wavefront.
  group_size = 64,
  // The tile of a GEMM that one work-group computes, and the depth that it covers in each step.
  tile_rows = 64,
  tile_columns = 32,
  tile_depth = 16,
  transposed_side = 16,
  max_axes = 8,
  max_epilogue_steps = 8,
};

struct LoopTensor {
  int strides[max_axes];
};

// Nested loops over up to four tensors at once. Axis 0 is the innermost.
struct LoopNest {
  int rank;
  int count;
  int sizes[max_axes];
  struct LoopTensor tensors[4];
};

// For each axis of a LoopNest, where its source indices begin in a table; -1 for an axis that has none.
struct Lookups {
  int starts[max_axes];
};

// One elementwise op. Its operand is row `row` of the epilogue's table, or a tensor if `row` is -1.
struct EpilogueStep {
  int op;
  int row;
  float alpha;
  float beta;
};

// An epilogue's steps. Its table follows in memory: rows of `width` floats, with one value per channel.
struct EpilogueHeader {
  int count;
  int width;
  struct EpilogueStep steps[max_epilogue_steps];
};

// One spatial axis of a convolution, with `count` results. Result i reads the input from i * stride + start
// on, and is written to i * out_step + out_start.
struct ConvolutionAxis {
  int in;
  int count;
  int taps;
  int stride;
  int dilation;
  int start;
  int out;
  int out_step;
  int out_start;
};

// The sizes of a channels-last convolution. `channels` and `filters` are per group.
struct Geometry {
  int samples;
  int channels;
  int filters;
  struct ConvolutionAxis y;
  struct ConvolutionAxis x;
};

// Floats from one pixel to the next. An operand with one value for each channel has 0.
struct Pitches {
  int input;
  int operand;
  int output;
};

// The sizes of a matrix multiplication, and the strides of its operands a and b.
struct GemmShape {
  int rows;
  int columns;
  int depth;
  int a_row;
  int a_depth;
  int b_depth;
  int b_column;
};

// A window over the three middle axes of [outer, depth, height, width, inner].
struct WindowShape {
  int count;
  int inner;
  int in[3];
  int out[3];
  int taps[3];
  int strides[3];
  int dilations[3];
  int pads_begin[3];
  int pads_end[3];
};

struct RecurrentArgs {
  int gates;
  int size;
  int steps;
  int directions;
  int reversed;
  int linear_before_reset;
  float clip;
};

// As Channel in image_sampling.hpp, with `first` counted from the start of the pixels.
struct PixelChannel {
  int first;
  int stride;
  int step;
  int x_shift;
  int y_shift;
};

// The weights of R, G and B in one output plane.
struct ColorMix {
  float weights[3];
};

// The arguments of image_to_tensor. Rectangles are x, y, width and height.
struct ImageArgs {
  struct PixelChannel channels[3];
  int source[4];
  int target[4];
  int width;
  int height;
  int is_yuv;
  int planes;
  int plane_step;
  int pixel_step;
  float yuv[6];
  struct ColorMix mixes[3];
  float pad[3];
  float mean[3];
  float scale[3];
};

#endif
