// The sizes and index arithmetic of sliding windows. A tap is one position within the window's kernel.
#pragma once

#include <algorithm>

#include "runtime/devices/cpu/layers/layers.hpp"
#include "runtime/ops/window.hpp"

namespace ocellus::cpu {

/// A window sliding along one axis.
struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad = 0;

  struct Taps {
    std::int64_t first = 0;
    std::int64_t count = 0;
  };

  /// The input position under a tap of the window. For padding, the position is outside the input.
  std::int64_t source(std::int64_t position, std::int64_t tap = 0) const {
    return position * stride - pad + tap * dilation;
  }
  /// The number of input positions, padding included, that this many consecutive outputs read.
  std::int64_t span(std::int64_t outputs) const {
    return (outputs - 1) * stride + (kernel - 1) * dilation + 1;
  }
  bool reads_padding() const { return pad > 0 || span(output) > input; }

  /// The taps that fall on positions 0 to `limit`.
  Taps taps_below(std::int64_t position, std::int64_t limit) const {
    const std::int64_t start = source(position);
    const std::int64_t first = start < 0 ? divide_up(-start, dilation) : 0;
    const std::int64_t end = start < limit ? std::min(kernel, divide_up(limit - start, dilation)) : 0;
    return {first, std::max<std::int64_t>(end - first, 0)};
  }
  Taps taps_inside(std::int64_t position) const { return taps_below(position, input); }
};

/// The sizes of a channels-last convolution or pooling. `channels` counts the input's, `filters` the
/// output's.
struct Geometry {
  /// Describes a matrix multiplication as a pointwise convolution: the rows of each matrix are the pixels of
  /// one line.
  Geometry(const Shape& input, std::int64_t columns) : channels(input.back()), filters(columns) {
    x.input = x.output = input[input.size() - 2];
    y.input = y.output = product(input, 0, input.size() - 2);
  }

  Geometry(const Node& node, const op::Window& window, std::int64_t group_count = 1) : groups(group_count) {
    const Shape input = static_shape(node.input(0));
    const Shape output = node.output_info().shape.to_shape();
    const auto window_axis = [&](std::size_t axis) {
      return WindowAxis{input[axis + 1],      output[axis + 1],       window.kernel[axis],
                        window.strides[axis], window.dilations[axis], window.pads_begin[axis]};
    };
    batch = input[0];
    y = window_axis(0);
    x = window_axis(1);
    channels = input[3];
    filters = output[3];
  }

  std::int64_t taps() const { return y.kernel * x.kernel; }
  bool is_pointwise() const {
    return taps() == 1 && x.input == x.output && y.input == y.output && !x.reads_padding() &&
           !y.reads_padding();
  }
  /// Whether the layer multiplies each pixel by one matrix.
  bool is_dense() const { return groups == 1 && is_pointwise(); }
  std::int64_t output_pixels() const { return batch * y.output * x.output; }
  double convolution_flops() const {
    const std::int64_t depth = taps() * channels / groups;
    return 2.0 * static_cast<double>(output_pixels() * filters) * static_cast<double>(depth);
  }

  std::int64_t batch = 1;
  WindowAxis y;
  WindowAxis x;
  std::int64_t channels = 1;
  std::int64_t filters = 1;
  std::int64_t groups = 1;
};

}  // namespace ocellus::cpu
