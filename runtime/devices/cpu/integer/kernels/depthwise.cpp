#include "runtime/devices/cpu/integer/kernels/depthwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/integer/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/integer/kernels/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

/// The general case, for any window. All the pixels must have the same kernel positions inside the input.
/// Here and below, the last vector of channels overlaps the one before it.
template <int Pixels>
HWY_NOINLINE void convolve_byte_pixels(const ByteDepthwiseRow& row, std::int64_t x, const SumStore& store) {
  const std::int64_t left = x * row.stride - row.pad;
  const std::int64_t step = row.stride * row.pitch;
  for (std::int64_t next = 0; next < row.channels; next += lanes) {
    const std::int64_t channel = std::min(next, row.channels - lanes);
    Vector sums[Pixels][1];
    OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p) sums[p][0] = Whole().load(store.biases + channel);
    const float* weights = row.weights + channel;
    for (const std::uint8_t* line : row.lines) {
      for (std::int64_t k = 0; k < row.kernel_width; ++k, weights += row.channels) {
        const std::int64_t column = left + k * row.dilation;
        const Vector weight = Whole().load(weights);
        if (Pixels == 1 && (column < 0 || column >= row.input_width)) {
          add_product(sums[0][0], Whole().load(row.zeros + channel), weight);
          continue;
        }
        const std::uint8_t* from = line + column * row.pitch + channel;
        OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p)
            add_product(sums[p][0], bytes_as_floats(from + p * step), weight);
      }
    }
    store_scaled(sums, store, channel, store.from(x, channel).out, store.pitch);
  }
}

void convolve_any_bytes(const ByteDepthwiseRow& row, const SumStore& store) {
  constexpr int block = 4;
  const std::int64_t reach = (block - 1) * row.stride + (row.kernel_width - 1) * row.dilation;
  for (std::int64_t x = 0; x < row.output_width;) {
    const std::int64_t left = x * row.stride - row.pad;
    if (left >= 0 && left + reach < row.input_width && x + block <= row.output_width) {
      convolve_byte_pixels<block>(row, x, store);
      x += block;
    } else {
      convolve_byte_pixels<1>(row, x++, store);
    }
  }
}

/// Each input is converted once and added to every sum that uses it. The last block of pixels overlaps the
/// one before it.
template <int Pixels, int Width, int Stride>
HWY_NOINLINE void convolve_byte_blocks(const ByteDepthwiseRow row, const SumStore store) {
  constexpr int columns = (Pixels - 1) * Stride + Width;
  const std::int64_t element = store.element_bytes();
  for (std::int64_t next_x = 0; next_x < row.output_width; next_x += Pixels) {
    const std::int64_t x = std::min(next_x, row.output_width - Pixels);
    const std::int64_t left = x * Stride - row.pad;
    const std::int64_t inside = row.input_width - left;
    for (std::int64_t next = 0; next < row.channels; next += lanes) {
      const std::int64_t channel = std::min(next, row.channels - lanes);
      Vector sums[Pixels][1];
      OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p) sums[p][0] = Whole().load(store.biases + channel);
      const float* weights = row.weights + channel;
      for (const std::uint8_t* line : row.lines) {
        Vector taps[Width];
        OCELLUS_UNROLL for (int k = 0; k < Width; ++k, weights += row.channels) taps[k] =
            Whole().load(weights);
        const std::uint8_t* from = line + left * row.pitch + channel;
        OCELLUS_UNROLL for (int i = 0; i < columns; ++i, from += row.pitch) {
          hide_from_optimizer(from);
          const bool is_padding =
              (i < Width / 2 && left + i < 0) || (i >= columns - Width / 2 && i >= inside);
          const Vector value = is_padding ? Whole().load(row.zeros + channel) : bytes_as_floats(from);
          OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p) {
            if (const int k = i - p * Stride; k >= 0 && k < Width) add_product(sums[p][0], value, taps[k]);
          }
        }
      }
      store_scaled(sums, store, channel, store.out + (x * store.pitch + channel) * element, store.pitch);
    }
  }
}

template <int Width, int Stride>
void convolve_bytes_in_blocks(const ByteDepthwiseRow& row, const SumStore& store) {
  if (row.cost(4) < std::min(row.cost(7), row.cost(8)))
    return convolve_byte_blocks<4, Width, Stride>(row, store);
  if (row.cost(7) < row.cost(8)) return convolve_byte_blocks<7, Width, Stride>(row, store);
  convolve_byte_blocks<8, Width, Stride>(row, store);
}

void convolve_byte_row(const ByteDepthwiseRow& row, const SumStore& store) {
  if (!row.suits_blocks() || row.output_width < 4) return convolve_any_bytes(row, store);
  if (row.kernel_width == 3)
    return (row.stride == 1 ? convolve_bytes_in_blocks<3, 1> : convolve_bytes_in_blocks<3, 2>)(row, store);
  (row.stride == 1 ? convolve_bytes_in_blocks<5, 1> : convolve_bytes_in_blocks<5, 2>)(row, store);
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(convolve_byte_row);

void depthwise(const ByteDepthwiseRow& row, const SumStore& store) {
  HWY_DYNAMIC_DISPATCH(convolve_byte_row)(row, store);
}

}  // namespace ocellus::cpu
#endif
