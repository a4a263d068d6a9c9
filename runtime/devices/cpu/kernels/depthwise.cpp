#include "runtime/devices/cpu/kernels/depthwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

/// The general case, for any window. All the pixels must have the same kernel positions inside the input.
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

/// Tells the compiler that a Store has only this rectifier. The branches of store_tile() otherwise cost a 3x3
/// window up to a tenth of its time.
template <Rectifier Kind>
struct OnlyRectifier {
  HWY_INLINE static Store of(const Store& store) {
    return {store.out, store.bias, {}, Kind, store.parameter};
  }
};

struct AnySteps {
  HWY_INLINE static Store of(const Store& store) { return store; }
};

/// Calls `body` with the type that describes the Store. Only AVX2 gets the extra code, since it was timed
/// there.
template <class Body>
HWY_INLINE void with_steps(const Store& store, const Body& body) {
  if constexpr (HWY_TARGET == HWY_AVX2) {
    if (store.grid.data == nullptr && store.residual.data == nullptr) {
      if (store.rectifier == Rectifier::none) return body(OnlyRectifier<Rectifier::none>());
      if (store.rectifier == Rectifier::relu) return body(OnlyRectifier<Rectifier::relu>());
      if (store.rectifier == Rectifier::clamp) return body(OnlyRectifier<Rectifier::clamp>());
    }
  }
  body(AnySteps());
}

/// Each input is loaded once and added to every sum that uses it. Memory is read in order, with the channels
/// as the inner loop. The last block of pixels and the last vector of channels overlap those before them.
/// Height is the number of lines, or 0 if that is not known at compile time.
template <int Pixels, int Width, int Stride, int Height = 0, class Steps = AnySteps, class Access = Whole>
HWY_NOINLINE void convolve_blocks(const DepthwiseRow row, const Store& any_store, const Access access = {}) {
  const Store store = Steps::of(any_store);
  const float* lines[std::max(Height, 1)];
  std::copy_n(row.lines.begin(), Height, lines);
  const std::int64_t last_channel = std::max<std::int64_t>(row.channels - lanes, 0);
  constexpr int columns = (Pixels - 1) * Stride + Width;
  for (std::int64_t next_x = 0; next_x < row.output_width; next_x += Pixels) {
    const std::int64_t x = std::min(next_x, row.output_width - Pixels);
    const std::int64_t left = x * Stride - row.pad;
    const std::int64_t inside = row.input_width - left;
    for (std::int64_t next = 0; next < row.channels; next += lanes) {
      const std::int64_t channel = std::min(next, last_channel);
      Vector sums[Pixels][1];
      const Vector bias = store.bias != nullptr ? access.load(store.bias + channel) : splat(0);
      OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p) sums[p][0] = bias;
      const float* weights = row.weights + channel;
      const auto add_line = [&](const float* line) OCELLUS_INLINE {
        Vector taps[Width];
        OCELLUS_UNROLL for (int k = 0; k < Width; ++k, weights += row.channels) {
          hide_from_optimizer(weights);
          taps[k] = access.load(weights);
        }
        const float* from = line + left * row.pitch + channel;
        OCELLUS_UNROLL for (int i = 0; i < columns; ++i, from += row.pitch) {
          hide_from_optimizer(from);
          if ((i < Width / 2 && left + i < 0) || (i >= columns - Width / 2 && i >= inside)) continue;
          const Vector value = access.load(from);
          OCELLUS_UNROLL for (int p = 0; p < Pixels; ++p) {
            if (const int k = i - p * Stride; k >= 0 && k < Width) add_product(sums[p][0], value, taps[k]);
          }
        }
      };
      if constexpr (Height == 0) {
        for (const float* line : row.lines) add_line(line);
      } else {
        OCELLUS_UNROLL for (int line = 0; line < Height; ++line) add_line(lines[line]);
      }
      store_tile(sums, store, x, access, channel);
    }
  }
}

template <int Width, int Stride>
void convolve_in_blocks(const DepthwiseRow& row, const Store& store) {
  if (row.output_width == 4) return convolve_blocks<4, Width, Stride>(row, store);
  if (row.output_width < 5 || row.output_width == 6) return convolve_blocks<3, Width, Stride>(row, store);
  if (row.cost(5) < std::min(row.cost(7), row.cost(8))) return convolve_blocks<5, Width, Stride>(row, store);
  if constexpr (Width == 3) {
    if (row.lines.size() == 3) {
      return with_steps(store, [&]<class Steps>(Steps /*steps*/) {
        if (row.cost(7) < row.cost(8)) return convolve_blocks<7, 3, Stride, 3, Steps>(row, store);
        convolve_blocks<8, 3, Stride, 3, Steps>(row, store);
      });
    }
  }
  if (row.cost(7) < row.cost(8)) return convolve_blocks<7, Width, Stride>(row, store);
  convolve_blocks<8, Width, Stride>(row, store);
}

void convolve_row(const DepthwiseRow& row, const Store& store) {
  const std::int64_t half = row.kernel_width / 2;
  if (!row.suits_blocks() || row.output_width < 3) return convolve_any(row, store);
  if (row.channels < lanes) {  // Few channels are typical of the 3x3 layers in a detector's head.
    const bool detection_head = half == 1 && row.stride == 1 && row.output_width >= 8;
    return detection_head ? convolve_blocks<8, 3, 1>(row, store, Partial(row.channels))
                          : convolve_any(row, store);
  }
  if (half == 1) return (row.stride == 1 ? convolve_in_blocks<3, 1> : convolve_in_blocks<3, 2>)(row, store);
  (row.stride == 1 ? convolve_in_blocks<5, 1> : convolve_in_blocks<5, 2>)(row, store);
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
