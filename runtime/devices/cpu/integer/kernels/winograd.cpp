#include "runtime/devices/cpu/integer/kernels/winograd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/integer/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/integer/kernels/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

using ShortLanes = hn::ScalableTag<std::int16_t>;
using Shorts = hn::Vec<ShortLanes>;
constexpr std::int64_t short_lanes = hn::MaxLanes(ShortLanes());
/// Unsigned, because the output's transform wraps around.
using WordLanes = hn::RebindToUnsigned<Floats>;
using Words = hn::Vec<WordLanes>;

HWY_INLINE Shorts times(Shorts x, std::int16_t factor) { return x * hn::Set(ShortLanes(), factor); }

// Each of these has the transforms in one dimension. In two, they are applied to the columns and then to the
// rows.

/// For the points 0, 1, -1 and infinity.
struct TwoOutputs {
  static constexpr IntegerTile tile{2};

  HWY_INLINE static void levels(const Shorts (&d)[4], Shorts (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  /// Twice the usual transform.
  HWY_INLINE static void filter(const Shorts (&g)[3], Shorts (&u)[4]) {
    u[0] = g[0] + g[0];
    u[1] = g[0] + g[2] + g[1];
    u[2] = g[0] + g[2] - g[1];
    u[3] = g[2] + g[2];
  }

  HWY_INLINE static void sums(const Words (&m)[4], Words (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

/// For the points 0, 1, -1, 2, -2 and infinity.
struct FourOutputs {
  static constexpr IntegerTile tile{4};

  HWY_INLINE static void levels(const Shorts (&d)[6], Shorts (&v)[6]) {
    const Shorts even = d[4] - hn::ShiftLeft<2>(d[2]);
    const Shorts odd = d[3] - hn::ShiftLeft<2>(d[1]);
    const Shorts far_even = d[4] - d[2];
    const Shorts half_far_odd = d[3] - d[1];
    const Shorts far_odd = half_far_odd + half_far_odd;
    v[0] = hn::ShiftLeft<2>(d[0] - d[2]) + far_even;
    v[1] = even + odd;
    v[2] = even - odd;
    v[3] = far_even + far_odd;
    v[4] = far_even - far_odd;
    v[5] = d[5] - d[3] - (far_odd + far_odd);
  }

  /// 24 times the usual transform. The last point would overflow, so sums() gives it a factor of 4.
  HWY_INLINE static void filter(const Shorts (&g)[3], Shorts (&u)[6]) {
    u[0] = times(g[0], 6);
    u[1] = times(g[0] + g[2] + g[1], -4);
    u[2] = times(g[0] + g[2] - g[1], -4);
    u[3] = g[0] + times(g[2], 4) + times(g[1], 2);
    u[4] = g[0] + times(g[2], 4) - times(g[1], 2);
    u[5] = times(g[2], 6);
  }

  HWY_INLINE static void sums(const Words (&m)[6], Words (&y)[4]) {
    const Words near_sum = m[1] + m[2];
    const Words near_difference = m[1] - m[2];
    const Words far_sum = m[3] + m[4];
    const Words far_difference = hn::ShiftLeft<1>(m[3] - m[4]);
    y[0] = m[0] + near_sum + far_sum;
    y[1] = near_difference + far_difference;
    y[2] = near_sum + hn::ShiftLeft<2>(far_sum);
    y[3] = near_difference + hn::ShiftLeft<2>(far_difference + m[5]);
  }
};

/// The even inputs become the points 0, 1, -1, 2 and infinity. The odd ones follow as they are.
struct FourStridedOutputs {
  static constexpr IntegerTile tile{4, 2};

  HWY_INLINE static void levels(const Shorts (&d)[9], Shorts (&v)[9]) {
    const Shorts near = d[6] - d[4];
    const Shorts far = d[6] - d[2];
    v[0] = hn::ShiftLeft<1>(d[0] - d[4]) + far;
    v[1] = near - (d[2] + d[2]);
    v[2] = near + hn::ShiftLeft<1>(d[2] - d[4]);
    v[3] = far;
    v[4] = d[8] - d[4] - (far + far);
    OCELLUS_UNROLL for (int i = 0; i < 4; ++i) v[5 + i] = d[2 * i + 1];
  }

  /// 6 times the usual transform.
  HWY_INLINE static void filter(const Shorts (&g)[3], Shorts (&u)[6]) {
    u[0] = times(g[0], 3);
    u[1] = times(g[0] + g[2], -3);
    u[2] = g[2] - g[0];
    u[3] = g[0] + g[2] + g[2];
    u[4] = times(g[2], 6);
    u[5] = times(g[1], 6);
  }

  HWY_INLINE static void sums(const Words (&m)[9], Words (&y)[4]) {
    const Words sum = m[1] + m[2];
    const Words difference = m[1] - m[2];
    y[0] = sum + m[3] + m[5] + m[0];
    y[1] = difference + hn::ShiftLeft<1>(m[3]) + m[6];
    y[2] = sum + hn::ShiftLeft<2>(m[3]) + m[7];
    y[3] = difference + hn::ShiftLeft<3>(m[3]) + m[8] + m[4];
  }
};

/// Transforms one column or row of a tile, whose values are evenly spaced.
template <class Transform>
HWY_INLINE void transform_line(const std::int16_t* from, std::int64_t from_step, std::int16_t* to,
                               std::int64_t to_step) {
  constexpr int side = Transform::tile.side();
  Shorts in[side];
  Shorts out[side];
  OCELLUS_UNROLL for (int i = 0; i < side; ++i) in[i] = hn::LoadU(ShortLanes(), from + i * from_step);
  Transform::levels(in, out);
  OCELLUS_UNROLL for (int i = 0; i < side; ++i) hn::StoreU(out[i], ShortLanes(), to + i * to_step);
}

/// Adjacent tiles share columns, so whole lines are first transformed vertically.
template <class Transform>
void transform_inputs(const RowsOf<std::int16_t> lines, const TilePoints<std::int16_t> points) {
  constexpr int side = Transform::tile.side();
  constexpr int advance = Transform::tile.size * Transform::tile.stride;
  const std::int64_t channels = points.channels;
  for (std::int64_t i = 0; i < ((points.count - 1) * advance + side) * channels; i += short_lanes)
    transform_line<Transform>(lines.data + i, lines.pitch, lines.data + i, lines.pitch);
  for (int row = 0; row < side; ++row) {
    for (std::int64_t tile = 0; tile < points.count; ++tile) {
      const std::int16_t* from = lines.row(row) + tile * advance * channels;
      std::int16_t* to = points.rows.row(tile) + row * side * points.step;
      for (const std::int16_t* end = from + channels; from < end; from += short_lanes, to += short_lanes) {
        hide_from_optimizer(to);
        transform_line<Transform>(from, channels, to, points.step);
      }
    }
  }
}

template <class Transform>
void transform_outputs(const TilePoints<std::int32_t> points, const float* scales, const float* biases,
                       const Rows out) {
  constexpr int size = Transform::tile.size;
  constexpr int side = Transform::tile.side();
  constexpr std::uint32_t inverse_of_nine = 0x38e38e39;
  const std::int64_t line_step = points.count * size * out.pitch;
  for (std::int64_t tile = 0; tile < points.count; ++tile) {
    for (std::int64_t channel = 0; channel < points.channels; channel += lanes) {
      const std::int32_t* from = points.rows.row(tile) + channel;
      Words halfway[side][size];
      OCELLUS_UNROLL for (int row = 0; row < side; ++row) {
        Words in[side];
        OCELLUS_UNROLL for (int column = 0; column < side; ++column, from += points.step) {
          hide_from_optimizer(from);
          in[column] = hn::BitCast(WordLanes(), load_sums(from));
        }
        Transform::sums(in, halfway[row]);
      }
      const Vector scale = Whole().load(scales + channel) * splat(1.0F / Transform::tile.even_gain());
      const Vector bias = Whole().load(biases + channel);
      float* to = out.row(tile * size) + channel;
      OCELLUS_UNROLL for (int column = 0; column < size; ++column, to += out.pitch) {
        hide_from_optimizer(to);
        Words in[side];
        Words sums[size];
        OCELLUS_UNROLL for (int row = 0; row < side; ++row) in[row] = halfway[row][column];
        Transform::sums(in, sums);
        OCELLUS_UNROLL for (int row = 0; row < size; ++row) {
          if constexpr (Transform::tile.odd_gain() == 9)
            sums[row] = sums[row] * hn::Set(WordLanes(), inverse_of_nine);
          Whole().store(hn::MulAdd(hn::ConvertTo(Floats(), hn::BitCast(SumLanes(), sums[row])), scale, bias),
                        to + row * line_step);
        }
      }
    }
  }
}

template <class Transform>
void transform_filters(RowsOf<const std::int16_t> kernel, RowsOf<std::int16_t> points, std::int64_t count) {
  constexpr int side = Transform::tile.filter_side();
  for (std::int64_t i = 0; i < count; i += short_lanes) {
    Shorts halfway[3][side];
    for (int row = 0; row < 3; ++row) {
      Shorts in[3];
      for (int column = 0; column < 3; ++column)
        in[column] = hn::LoadU(ShortLanes(), kernel.row(row * 3 + column) + i);
      Transform::filter(in, halfway[row]);
    }
    for (int column = 0; column < side; ++column) {
      const Shorts in[3] = {halfway[0][column], halfway[1][column], halfway[2][column]};
      Shorts out[side];
      Transform::filter(in, out);
      for (int row = 0; row < side; ++row)
        hn::StoreU(out[row], ShortLanes(), points.row(row * side + column) + i);
    }
  }
}

template <class Body>
HWY_INLINE void with_transform(IntegerTile tile, const Body& body) {
  if (tile.stride == 2) return body(FourStridedOutputs());
  tile.size == 4 ? body(FourOutputs()) : body(TwoOutputs());
}

void integer_input(RowsOf<std::int16_t> lines, const TilePoints<std::int16_t>& points) {
  with_transform(points.tile, [&]<class T>(T /*transform*/) { transform_inputs<T>(lines, points); });
}

void integer_output(const TilePoints<std::int32_t>& points, const float* scales, const float* biases,
                    Rows out) {
  with_transform(points.tile,
                 [&]<class T>(T /*transform*/) { transform_outputs<T>(points, scales, biases, out); });
}

void integer_weights(IntegerTile tile, RowsOf<const std::int16_t> kernel, RowsOf<std::int16_t> points,
                     std::int64_t count) {
  with_transform(tile, [&]<class T>(T /*transform*/) { transform_filters<T>(kernel, points, count); });
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(integer_input);
HWY_EXPORT(integer_output);
HWY_EXPORT(integer_weights);

void winograd_input(RowsOf<std::int16_t> lines, const TilePoints<std::int16_t>& points) {
  HWY_DYNAMIC_DISPATCH(integer_input)(lines, points);
}

void winograd_output(const TilePoints<std::int32_t>& points, const float* scales, const float* biases,
                     Rows out) {
  HWY_DYNAMIC_DISPATCH(integer_output)(points, scales, biases, out);
}

void winograd_weights(IntegerTile tile, RowsOf<const std::int16_t> kernel, RowsOf<std::int16_t> points,
                      std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(integer_weights)(tile, kernel, points, count);
}

}  // namespace ocellus::cpu
#endif
