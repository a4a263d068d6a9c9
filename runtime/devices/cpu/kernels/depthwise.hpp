#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"

namespace ocellus::cpu {

/// One output row of a depthwise convolution on channels-last data.
struct DepthwiseRow {
  /// The input's image rows under the window, without padding, and the elements from one pixel to the next.
  std::span<const float* const> lines;
  std::int64_t pitch = 0;
  /// The weights for those lines, as [lines, kernel_width, channels].
  const float* weights = nullptr;

  std::int64_t channels = 0;
  std::int64_t input_width = 0;
  std::int64_t output_width = 0;
  std::int64_t kernel_width = 0;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  /// How far to the left of the input the first window starts. It is negative for a later part of a row.
  std::int64_t pad = 0;
};

void depthwise(const DepthwiseRow& row, const Store& store);

}  // namespace ocellus::cpu
