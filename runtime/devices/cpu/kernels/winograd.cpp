#include "runtime/devices/cpu/kernels/winograd.hpp"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

// Each transform in one dimension, for the points 0, 1, -1, (2, -2) and infinity. In two dimensions it is
// applied to the columns and then to the rows.

HWY_INLINE void transform_input(const Vector (&d)[4], Vector (&v)[4]) {
  v[0] = d[0] - d[2];
  v[1] = d[1] + d[2];
  v[2] = d[2] - d[1];
  v[3] = d[3] - d[1];
}

HWY_INLINE void transform_output(const Vector (&m)[4], Vector (&y)[2]) {
  y[0] = m[0] + m[1] + m[2];
  y[1] = m[1] - m[2] + m[3];
}

HWY_INLINE void transform_weights(const Vector (&g)[3], Vector (&u)[4]) {
  u[0] = g[0];
  u[1] = (g[0] + g[2] + g[1]) * splat(0.5F);
  u[2] = (g[0] + g[2] - g[1]) * splat(0.5F);
  u[3] = g[2];
}

#if HWY_ARCH_ARM_A64

// Here the products may be in f16, so the larger tile uses the points 1/sqrt(2) and sqrt(2) in place of 1 and
// 2. They cost two more multiplications, and amplify the products' errors at most 7 times instead of 31.
constexpr float far_point = std::numbers::sqrt2_v<float>;
constexpr float near_point = far_point / 2;

HWY_INLINE void transform_input(const Vector (&d)[6], Vector (&v)[6]) {
  const Vector even = hn::NegMulAdd(splat(2), d[2], d[4]);
  const Vector odd = hn::NegMulAdd(splat(2), d[1], d[3]);
  const Vector far_even = hn::NegMulAdd(splat(0.5F), d[2], d[4]);
  const Vector far_odd = hn::NegMulAdd(splat(0.5F), d[1], d[3]);
  v[0] = hn::NegMulAdd(splat(2.5F), d[2], d[0] + d[4]);
  v[1] = hn::MulAdd(splat(near_point), odd, even);
  v[2] = hn::NegMulAdd(splat(near_point), odd, even);
  v[3] = hn::MulAdd(splat(far_point), far_odd, far_even);
  v[4] = hn::NegMulAdd(splat(far_point), far_odd, far_even);
  v[5] = hn::NegMulAdd(splat(2.5F), d[3], d[1] + d[5]);
}

HWY_INLINE void transform_output(const Vector (&m)[6], Vector (&y)[4]) {
  const Vector near_sum = m[1] + m[2];
  const Vector near_difference = m[1] - m[2];
  const Vector far_sum = m[3] + m[4];
  const Vector far_difference = m[3] - m[4];
  y[0] = m[0] + near_sum + far_sum;
  y[1] = hn::MulAdd(splat(far_point), far_difference, near_difference * splat(near_point));
  y[2] = hn::MulAdd(splat(2), far_sum, near_sum * splat(0.5F));
  y[3] = hn::MulAdd(splat(2 * far_point), far_difference,
                    hn::MulAdd(splat(near_point / 2), near_difference, m[5]));
}

HWY_INLINE void transform_weights(const Vector (&g)[3], Vector (&u)[6]) {
  const Vector even = hn::MulAdd(splat(0.5F), g[2], g[0]);
  const Vector far_even = hn::MulAdd(splat(2), g[2], g[0]);
  u[0] = g[0];
  u[1] = hn::MulAdd(splat(near_point), g[1], even) / splat(-1.5F);
  u[2] = hn::NegMulAdd(splat(near_point), g[1], even) / splat(-1.5F);
  u[3] = hn::MulAdd(splat(far_point), g[1], far_even) / splat(6);
  u[4] = hn::NegMulAdd(splat(far_point), g[1], far_even) / splat(6);
  u[5] = g[2];
}

#else

HWY_INLINE void transform_input(const Vector (&d)[6], Vector (&v)[6]) {
  const Vector even = hn::NegMulAdd(splat(4), d[2], d[4]);
  const Vector odd = hn::NegMulAdd(splat(4), d[1], d[3]);
  const Vector far_even = d[4] - d[2];
  const Vector far_odd = d[3] - d[1];
  v[0] = hn::MulAdd(splat(4), d[0] - d[2], far_even);
  v[1] = even + odd;
  v[2] = even - odd;
  v[3] = hn::MulAdd(splat(2), far_odd, far_even);
  v[4] = hn::NegMulAdd(splat(2), far_odd, far_even);
  v[5] = hn::NegMulAdd(splat(4), far_odd, d[5] - d[3]);
}

HWY_INLINE void transform_output(const Vector (&m)[6], Vector (&y)[4]) {
  const Vector near_sum = m[1] + m[2];
  const Vector near_difference = m[1] - m[2];
  const Vector far_sum = m[3] + m[4];
  const Vector far_difference = m[3] - m[4];
  y[0] = m[0] + near_sum + far_sum;
  y[1] = hn::MulAdd(splat(2), far_difference, near_difference);
  y[2] = hn::MulAdd(splat(4), far_sum, near_sum);
  y[3] = hn::MulAdd(splat(8), far_difference, near_difference + m[5]);
}

HWY_INLINE void transform_weights(const Vector (&g)[3], Vector (&u)[6]) {
  const Vector even = hn::MulAdd(splat(4), g[2], g[0]);
  u[0] = g[0] * splat(0.25F);
  u[1] = (g[0] + g[2] + g[1]) / splat(-6);
  u[2] = (g[0] + g[2] - g[1]) / splat(-6);
  u[3] = hn::MulAdd(splat(2), g[1], even) / splat(24);
  u[4] = hn::NegMulAdd(splat(2), g[1], even) / splat(24);
  u[5] = g[2];
}

#endif

/// Applies `transform` down the columns of `load(row, column)`, then along the rows, each of which goes to
/// `store`.
template <int In, int Out, class Load, class Transform, class StoreRow>
HWY_INLINE void transform_tile(const Load& load, const Transform& transform, const StoreRow& store) {
  Vector halfway[Out][In];
  OCELLUS_UNROLL for (int column = 0; column < In; ++column) {
    Vector in[In];
    Vector out[Out];
    OCELLUS_UNROLL for (int row = 0; row < In; ++row) in[row] = load(row, column);
    transform(in, out);
    OCELLUS_UNROLL for (int row = 0; row < Out; ++row) halfway[row][column] = out[row];
  }
  for (int row = 0; row < Out; ++row) {
    Vector out[Out];
    transform(halfway[row], out);
    store(row, out);
  }
}

template <int Tile>
void input_tiles(const TileRun run, ConstRows image, const float* zeros) {
  constexpr int size = Tile + 2;
  for (std::int64_t tile = 0; tile < run.count; ++tile) {
    const std::int64_t left = run.x + tile * Tile;
    const bool inside = left >= 0 && left + size <= run.width && run.y >= 0 && run.y + size <= run.height;
    const float* pixels[size][size];
    for (int row = 0; row < size; ++row) {
      const std::int64_t y = run.y + row;
      OCELLUS_UNROLL for (int column = 0; column < size; ++column) {
        const std::int64_t x = left + column;
        const bool exists = inside || (x >= 0 && x < run.width && y >= 0 && y < run.height);
        pixels[row][column] = exists ? image.row(y * run.width + x) : zeros;
      }
    }
    for_vectors(run.channels, [&](std::int64_t channel, auto access) OCELLUS_INLINE {
      float* to = run.points.row(tile) + channel;
      transform_tile<size, size>(
          [&](int row, int column) OCELLUS_INLINE { return access.load(pixels[row][column] + channel); },
          [](const auto& in, auto& out) OCELLUS_INLINE { transform_input(in, out); },
          [&](int /*row*/, const auto& values) OCELLUS_INLINE {
            OCELLUS_UNROLL for (int column = 0; column < size; ++column, to += run.point_step) Whole().store(
                values[column], to);
          });
    });
  }
}

template <int Tile>
void output_tiles(const TileRun run, const Store shared_store) {
  constexpr int size = Tile + 2;
  const std::int64_t rows = std::min<std::int64_t>(Tile, run.height - run.y);
  for (std::int64_t tile = 0; tile < run.count; ++tile) {
    const std::int64_t left = run.x + tile * Tile;
    const std::int64_t columns = std::min<std::int64_t>(Tile, run.width - left);
    for_vectors(run.channels, [&](std::int64_t channel, auto access) OCELLUS_INLINE {
      const Store store = shared_store.from(run.y * run.width + left, channel);
      const Vector bias = store.bias != nullptr ? access.load(store.bias) : splat(0);
      const float* from = run.points.row(tile) + channel;
      transform_tile<size, Tile>(
          [&](int row, int column)
              OCELLUS_INLINE { return Whole().load(from + (row * size + column) * run.point_step); },
          [](const auto& in, auto& out) OCELLUS_INLINE { transform_output(in, out); },
          [&](int row, const auto& values) OCELLUS_INLINE {
            if (row >= rows) return;
            Vector sums[Tile][1];
            OCELLUS_UNROLL for (int column = 0; column < Tile; ++column) sums[column][0] =
                values[column] + bias;
            if (columns == Tile) return store_tile(sums, store, row * run.width, access);
            OCELLUS_UNROLL for (int column = 0; column < Tile - 1; ++column) {
              Vector one[1][1] = {{sums[column][0]}};
              if (column < columns) store_tile(one, store, row * run.width + column, access);
            }
          });
    });
  }
}

template <int Tile>
void weight_tiles(ConstRows kernel, Rows points, std::int64_t count) {
  constexpr int size = Tile + 2;
  for (std::int64_t i = 0; i < count; i += lanes) {
    transform_tile<3, size>([&](int row, int column)
                                OCELLUS_INLINE { return Whole().load(kernel.row(row * 3 + column) + i); },
                            [](const auto& in, auto& out) OCELLUS_INLINE { transform_weights(in, out); },
                            [&](int row, const auto& values) OCELLUS_INLINE {
                              for (int column = 0; column < size; ++column)
                                Whole().store(values[column], points.row(row * size + column) + i);
                            });
  }
}

void input(const TileRun& run, ConstRows image, const float* zeros) {
  (run.tile == 4 ? input_tiles<4> : input_tiles<2>)(run, image, zeros);
}

void output(const TileRun& run, const Store& store) {
  (run.tile == 4 ? output_tiles<4> : output_tiles<2>)(run, store);
}

void weights(int tile, ConstRows kernel, Rows points, std::int64_t count) {
  (tile == 4 ? weight_tiles<4> : weight_tiles<2>)(kernel, points, count);
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(input);
HWY_EXPORT(output);
HWY_EXPORT(weights);

void winograd_input(const TileRun& run, ConstRows image, const float* zeros) {
  HWY_DYNAMIC_DISPATCH(input)(run, image, zeros);
}

void winograd_output(const TileRun& run, const Store& store) { HWY_DYNAMIC_DISPATCH(output)(run, store); }

void winograd_weights(int tile, ConstRows kernel, Rows points, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(weights)(tile, kernel, points, count);
}

}  // namespace ocellus::cpu
#endif
