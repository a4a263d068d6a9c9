#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"

namespace ocellus::cpu {

/// One output row of a depthwise convolution on channels-last data.
struct DepthwiseRow {
  /// The window's lines that lie inside the input: the first one's pixels, and the elements to the next.
  ConstRows first_line;
  std::int64_t line_step = 0;
  std::int64_t lines = 0;
  /// [lines, kernel_width, channels], from that first line on.
  const float* weights = nullptr;

  std::int64_t channels = 0;
  std::int64_t input_width = 0;
  std::int64_t output_width = 0;
  std::int64_t kernel_width = 0;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad = 0;
};

void depthwise(const DepthwiseRow& row, const Store& store);

}  // namespace ocellus::cpu
