#include "runtime/devices/cpu/kernels/depthwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

/// Any window, for pixels whose windows have the same taps inside the input.
template <int Pixels>
HWY_INLINE void convolve_pixels(const DepthwiseRow& row, std::int64_t x, const Store& shared_store) {
  const std::int64_t left = x * row.stride - row.pad;
  const std::int64_t step = row.stride * row.pitch;
  for_vectors(row.channels, [&](std::int64_t channel, auto access) OCELLUS_INLINE {
    const Store store = shared_store.from(x, channel);
    Vector sums[Pixels][1];
    const Vector bias = store.bias != nullptr ? access.load(store.bias) : splat(0);
    OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p) sums[p][0] = bias;
    for (std::int64_t k = 0; k < row.kernel_width; ++k) {
      const std::int64_t column = left + k * row.dilation;
      if (column < 0 || column >= row.input_width) continue;
      const float* weights = row.weights + k * row.channels + channel;
      for (std::int64_t line = 0; line < std::ssize(row.lines); ++line) {
        const Vector weight = access.load(weights + line * row.kernel_width * row.channels);
        const float* from = row.lines[line] + column * row.pitch + channel;
        OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p) sums[p][0] =
            hn::MulAdd(access.load(from + p * step), weight, sums[p][0]);
      }
    }
    store_tile(sums, store, 0, access);
  });
}

void convolve_any(const DepthwiseRow& row, const Store& store) {
  constexpr int block = 6;
  const std::int64_t reach = (block - 1) * row.stride + (row.kernel_width - 1) * row.dilation;
  for (std::int64_t x = 0; x < row.output_width;) {
    const std::int64_t left = x * row.stride - row.pad;
    if (left >= 0 && left + reach < row.input_width && x + block <= row.output_width) {
      convolve_pixels<block>(row, x, store);
      x += block;
    } else {
      convolve_pixels<1>(row, x++, store);
    }
  }
}

/// One vector of channels of a 3x3 window, sliding from pixel `first` to `end`. The nine weights stay in
/// registers, and each input is loaded once and added to every sum that it belongs to.
template <int Stride, Rectifier Kind, class Access>
HWY_INLINE void slide(const DepthwiseRow& row, std::int64_t first, std::int64_t end, std::int64_t channel,
                      const Store& store, const Access& access) {
  // A line in the padding is any real line, with weights of zero.
  const std::int64_t count = std::ssize(row.lines);
  const float* lines[3];
  Vector taps[3][3];
  OCELLUS_UNROLL for (int line = 0; line < 3; ++line) {
    lines[line] = row.lines[line < count ? line : 0] + channel;
    OCELLUS_UNROLL for (int k = 0; k < 3; ++k) {
      taps[k][line] =
          line < count ? access.load(row.weights + (line * 3 + k) * row.channels + channel) : splat(0);
    }
  }
  const std::int64_t pitch = row.pitch;
  const auto add = [&](Vector sum, int k, std::int64_t offset) OCELLUS_INLINE {
    OCELLUS_UNROLL for (int line = 0; line < 3; ++line) sum =
        hn::MulAdd(access.load(lines[line] + offset), taps[k][line], sum);
    return sum;
  };
  const Vector bias = store.bias != nullptr ? access.load(store.bias + channel) : splat(0);
  const Vector parameter = splat(store.parameter);
  const std::int64_t out_pitch = store.out.pitch;
  float* out = store.out.row(first) + channel;
  const auto emit = [&](Vector sum) OCELLUS_INLINE { access.store(rectify<Kind>(sum, parameter), out); };

  // `offset` is that of the window's middle column.
  std::int64_t offset = (first * Stride - row.pad + 1) * pitch;
  Vector sum = offset > 0 ? add(bias, 0, offset - pitch) : bias;
  Vector next = bias;
  if (Stride == 1) {
    sum = add(sum, 1, offset);
    next = add(bias, 0, offset);
  }
  const bool overhangs = (end - 1) * Stride - row.pad + 2 >= row.input_width;
  for (std::int64_t left = end - first - (overhangs ? 1 : 0); left > 0;
       --left, offset += Stride * pitch, out += out_pitch) {
    const Vector done = add(Stride == 1 ? sum : add(sum, 1, offset), 2, offset + pitch);
    sum = Stride == 1 ? add(next, 1, offset + pitch) : add(bias, 0, offset + pitch);
    if (Stride == 1) next = add(bias, 0, offset + pitch);
    emit(done);
  }
  if (overhangs) emit(Stride == 1 ? sum : add(sum, 1, offset));
}

template <int Stride, Rectifier Kind>
HWY_NOINLINE void convolve_3x3(const DepthwiseRow& row, const Store& store) {
  // Stretches are short enough for a cache line to stay in the first cache until all its channels are done.
  const std::int64_t stretches = (row.output_width * Stride + 39) / 40;
  for (std::int64_t i = 0, first = 0, end = 0; i < stretches; ++i, first = end) {
    end = row.output_width * (i + 1) / stretches;
    for_vectors(row.channels, [&](std::int64_t channel, auto access) OCELLUS_INLINE {
      slide<Stride, Kind>(row, first, end, channel, store, access);
    });
  }
}

template <int Stride>
void convolve_3x3_with(const DepthwiseRow& row, const Store& store) {
  switch (store.rectifier) {
    case Rectifier::none: return convolve_3x3<Stride, Rectifier::none>(row, store);
    case Rectifier::clamp: return convolve_3x3<Stride, Rectifier::clamp>(row, store);
    case Rectifier::leaky: return convolve_3x3<Stride, Rectifier::leaky>(row, store);
  }
}

void convolve_row(const DepthwiseRow& row, const Store& store) {
  const bool middles_inside =
      row.pad <= 1 && (row.output_width - 1) * row.stride - row.pad + 1 < row.input_width;
  const bool small = row.kernel_width == 3 && row.dilation == 1 && row.stride <= 2 && !row.lines.empty() &&
                     row.lines.size() <= 3;
  if (!small || !middles_inside || store.residual.data != nullptr) return convolve_any(row, store);
  (row.stride == 1 ? convolve_3x3_with<1> : convolve_3x3_with<2>)(row, store);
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
