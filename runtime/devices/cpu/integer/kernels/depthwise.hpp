#pragma once

#include "runtime/devices/cpu/integer/kernels/gemm.hpp"

namespace ocellus::cpu {

/// One output row of a depthwise convolution on channels-last bytes. Each byte is converted in a register and
/// multiplied as a float. That takes no more instructions than pairing the taps for an integer product would.
struct ByteDepthwiseRow {
  /// The input's image rows under the window, without padding, and the bytes from one pixel to the next.
  std::span<const std::uint8_t* const> lines;
  std::int64_t pitch = 0;
  /// The weights for those lines, as [lines, kernel_width, channels].
  const float* weights = nullptr;
  /// For each channel, what stands in for the padding to the left and the right.
  const float* zeros = nullptr;
  /// At least a vector's worth.
  std::int64_t channels = 0;
  std::int64_t input_width = 0;
  std::int64_t output_width = 0;
  std::int64_t kernel_width = 0;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  /// How far to the left of the input the first window starts. It is negative for a later part of a row.
  std::int64_t pad = 0;
};

/// The store's scales are not used: the weights include them.
void depthwise(const ByteDepthwiseRow& row, const SumStore& store);

}  // namespace ocellus::cpu
