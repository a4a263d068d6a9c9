// The kernels' arguments. Both C++ and OpenCL C read this file, so they cannot disagree on a layout.
#ifndef OCELLUS_OPENCL_ARGUMENTS_H
#define OCELLUS_OPENCL_ARGUMENTS_H

enum {
  // Every kernel has work-groups of this size, which all GPUs take and which fills an AMD wavefront.
  group_size = 64,
  // What one work-group computes of a matrix product, and how deep it goes at a time.
  tile_rows = 64,
  tile_columns = 32,
  tile_depth = 16,
  transposed_side = 16,
  most_axes = 8,
  most_steps = 8,
};

// Positions in up to four tensors at once. Axis 0 is the innermost.
struct Walk {
  int rank;
  int count;
  int sizes[most_axes];
  int strides[4][most_axes];
};

// For each axis of a Walk, where its source indices begin in a table; -1 for an axis that has none.
struct Lookups {
  int starts[most_axes];
};

// One elementwise op. Its operand is that row of the epilogue's table, or for -1 a tensor.
struct TailStep {
  int op;
  int row;
  float alpha;
  float beta;
};

// Followed in memory by its table: rows of `width` floats, one for each channel.
struct Tail {
  int count;
  int width;
  struct TailStep steps[most_steps];
};

// One spatial axis of a convolution. Position i of the `count` reads from i * stride + start on, and is
// written to i * out_step + out_start.
struct Sweep {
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

// Channels-last. The channels and the filters are those of one group.
struct Geometry {
  int samples;
  int channels;
  int filters;
  struct Sweep y;
  struct Sweep x;
};

// Floats from one pixel to the next. An operand with one value for each channel has 0.
struct Pitches {
  int input;
  int operand;
  int output;
};

struct Product {
  int rows;
  int columns;
  int depth;
  int a_row;
  int a_depth;
  int b_depth;
  int b_column;
};

// A window over the three middle axes of [outer, depth, height, width, inner].
struct Volume {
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

struct Sequences {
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

// Rectangles are x, y, width and height.
struct Cutting {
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
  // Each plane's shares of R, G and B.
  float mix[3][3];
  float pad[3];
  float mean[3];
  float scale[3];
};

#endif
