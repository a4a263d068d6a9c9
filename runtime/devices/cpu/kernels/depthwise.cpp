#include "runtime/devices/cpu/kernels/depthwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

template <int Pixels, class Access>
HWY_INLINE void start_sums(Vector (&sums)[Pixels][1], const Store& store, std::int64_t channel,
                           const Access& access) {
  const Vector bias = store.bias != nullptr ? access.load(store.bias + channel) : splat(0);
  OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p) sums[p][0] = bias;
}

template <int Pixels, class Access>
HWY_INLINE void store_sums(Vector (&sums)[Pixels][1], Store store, std::int64_t x, std::int64_t channel,
                           const Access& access) {
  store.out.data += channel;
  if (store.residual.data != nullptr) store.residual.data += channel;
  store_tile(sums, store, x, access);
}

/// Any window, one pixel at a time.
void convolve_pixel(const DepthwiseRow& row, std::int64_t x, const Store& store) {
  const std::int64_t left = x * row.stride - row.pad;
  for_vectors(row.channels, [&](std::int64_t channel, auto access) OCELLUS_INLINE {
    Vector sums[1][1];
    start_sums(sums, store, channel, access);
    for (std::int64_t k = 0; k < row.kernel_width; ++k) {
      const std::int64_t column = left + k * row.dilation;
      if (column < 0 || column >= row.input_width) continue;
      for (std::int64_t line = 0; line < row.lines; ++line) {
        const Vector weight =
            access.load(row.weights + (line * row.kernel_width + k) * row.channels + channel);
        sums[0][0] = hn::MulAdd(access.load(row.first_line.row(column) + line * row.line_step + channel),
                                weight, sums[0][0]);
      }
    }
    store_sums(sums, store, x, channel, access);
  });
}

/// Neighbouring pixels share most of their window, so each input is loaded once for all of them. The
/// first and the last Width / 2 columns may be padding.
template <int Width, int Stride, int Pixels>
HWY_INLINE void convolve_pixels(const DepthwiseRow& row, std::int64_t x, const Store& store) {
  constexpr int columns = (Pixels - 1) * Stride + Width;
  const std::int64_t left = x * Stride - row.pad;
  const std::int64_t pitch = row.first_line.pitch;
  const std::int64_t channels = row.channels;
  for_vectors(channels, [&](std::int64_t channel, auto access) OCELLUS_INLINE {
    Vector sums[Pixels][1];
    start_sums(sums, store, channel, access);
    const float* line = row.first_line.data + channel;
    const float* weights = row.weights + channel;
    for (std::int64_t remaining = row.lines; remaining > 0; --remaining, line += row.line_step) {
      Vector taps[Width];
      OCELLUS_UNROLL for (int k = 0; k < Width; ++k, weights += channels) taps[k] = access.load(weights);
      std::int64_t offset = left * pitch;
      _Pragma("GCC unroll 32") for (int column = 0; column < columns; ++column, offset += pitch) {
        if (column < Width / 2 && left + column < 0) continue;
        if (column >= columns - Width / 2 && left + column >= row.input_width) continue;
        const Vector value = access.load(line + offset);
        OCELLUS_UNROLL for (int k = 0; k < Width; ++k) {
          const int pixel = (column - k) / Stride;
          if (column >= k && (column - k) % Stride == 0 && pixel < Pixels)
            sums[pixel][0] = hn::MulAdd(value, taps[k], sums[pixel][0]);
        }
      }
    }
    store_sums(sums, store, x, channel, access);
  });
}

template <int Width, int Stride, int Pixels>
HWY_NOINLINE void convolve_blocks(const DepthwiseRow& shared_row, const Store& shared_store) {
  // Copies, which the compiler knows that no store can change.
  const DepthwiseRow row = shared_row;
  const Store store = shared_store;
  for (std::int64_t next = 0; next < row.output_width; next += Pixels) {
    // The last block steps back over pixels that are already done.
    convolve_pixels<Width, Stride, Pixels>(row, std::min(next, row.output_width - Pixels), store);
  }
}

template <int Width, int Stride>
bool try_blocks(const DepthwiseRow& row, const Store& store) {
  const std::int64_t overhang = (row.output_width - 1) * Stride - row.pad + Width - row.input_width;
  if (row.kernel_width != Width || row.stride != Stride || row.dilation != 1) return false;
  if (row.pad > Width / 2 || overhang > Width / 2 || row.output_width < 7) return false;
  const auto work = [&](std::int64_t pixels) { return (row.output_width + pixels - 1) / pixels * pixels; };
  if (row.output_width >= 8 && work(8) <= work(7)) {
    convolve_blocks<Width, Stride, 8>(row, store);
  } else {
    convolve_blocks<Width, Stride, 7>(row, store);
  }
  return true;
}

void convolve_row(const DepthwiseRow& row, const Store& store) {
  if (try_blocks<3, 1>(row, store) || try_blocks<3, 2>(row, store) || try_blocks<5, 1>(row, store)) return;
  for (std::int64_t x = 0; x < row.output_width; ++x) convolve_pixel(row, x, store);
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(convolve_row);

void depthwise(const DepthwiseRow& row, const Store& store) {
  HWY_DYNAMIC_DISPATCH(convolve_row)(row, store);
}

}  // namespace ocellus::cpu
#endif
