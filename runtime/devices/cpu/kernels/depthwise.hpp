#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"

namespace ocellus::cpu {

/// One output row of a depthwise convolution on channels-last data.
template <class T>
struct DepthwiseRowOf {
  /// The input's image rows under the window, without padding, and the elements from one pixel to the next.
  std::span<const T* const> lines;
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

  /// Whether the kernels for blocks of pixels can take the row. They have the usual windows, and none may be
  /// centred on padding.
  bool suits_blocks() const {
    const std::int64_t half = kernel_width / 2;
    return (kernel_width == 3 || kernel_width == 5) && dilation == 1 && stride <= 2 && pad <= half &&
           (output_width - 1) * stride - pad + half < input_width;
  }
  /// Estimates the row's time, in blocks of this many pixels.
  std::int64_t cost(int pixels) const {
    return pixels > output_width ? INT64_MAX : (output_width + pixels - 1) / pixels * (pixels + 2);
  }
};

using DepthwiseRow = DepthwiseRowOf<float>;

void depthwise(const DepthwiseRow& row, const Store& store);

}  // namespace ocellus::cpu
