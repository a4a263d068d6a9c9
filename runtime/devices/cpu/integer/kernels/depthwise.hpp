#pragma once

#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "runtime/devices/cpu/kernels/depthwise.hpp"

namespace ocellus::cpu {

/// Each byte is converted in a register and multiplied as a float. That takes no more instructions than
/// pairing the taps for an integer product would. There must be at least a vector's worth of channels.
struct ByteDepthwiseRow : DepthwiseRowOf<std::uint8_t> {
  /// For each channel, what stands in for the padding to the left and the right.
  const float* zeros = nullptr;
};

/// The store's scales are not used: the weights include them.
void depthwise(const ByteDepthwiseRow& row, const SumStore& store);

}  // namespace ocellus::cpu
