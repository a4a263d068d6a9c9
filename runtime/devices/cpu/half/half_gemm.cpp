#include "runtime/devices/cpu/half/half_gemm.hpp"

#include <hwy/highway.h>

#include "runtime/devices/cpu/kernels/neon.hpp"

#if OCELLUS_NEON

#include <arm_neon.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/devices/cpu/kernels/gemm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t half_lanes = 2 * lanes;

struct HalfPanel {
  const float* scales;
  const Half* weights;
  /// The number of valid columns in the panel's last f32 vector.
  std::int64_t last_lanes;
  /// The panel's bias, padded with zeros.
  float bias[half_panel_width];
  /// The next address to prefetch. It advances through the next panel as the tiles of this one are computed.
  const char* ahead;
  std::int64_t ahead_step;
};

/// The f16 sums of a tile that is `Vectors` f32 vectors wide. Even and odd products have separate sums, which
/// halves the number of roundings in each, and keeps the panels as narrow as those of f32.
template <int Rows, int Vectors>
struct HalfSums {
  static constexpr int across = (Vectors + 1) / 2;

  HWY_INLINE void clear() {
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      OCELLUS_UNROLL for (int h = 0; h < across; ++h) even[r][h] = odd[r][h] = vdupq_n_u16(0);
    }
  }

  /// Adds the products of `Count` values of each row, from `k` on, and as many rows of weights.
  template <int Count>
  HWY_INLINE void add(const Half* const (&rows)[Rows], std::int64_t k, const Half* weights) {
    uint16x8_t columns[Count][across];
    OCELLUS_UNROLL for (int i = 0; i < Count; ++i) {
      OCELLUS_UNROLL for (int h = 0; h < across; ++h) {
        columns[i][h] = vld1q_u16(weights + i * half_panel_width + h * half_lanes);
      }
    }
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      std::conditional_t<Count == 2, float, __fp16> values;
      std::memcpy(&values, rows[r] + k, sizeof(values));
      OCELLUS_UNROLL for (int h = 0; h < across; ++h) {
        even[r][h] = neon::add_half_products<0>(even[r][h], columns[0][h], values);
        if constexpr (Count == 2) odd[r][h] = neon::add_half_products<1>(odd[r][h], columns[1][h], values);
      }
    }
  }

  /// Calls `take(row, vector, values)` with the sums as f32.
  template <class Take>
  HWY_INLINE void widen(const Take& take) const {
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      OCELLUS_UNROLL for (int h = 0; h < across; ++h) {
        const float16x8_t both = vreinterpretq_f16_u16(neon::add_halves(even[r][h], odd[r][h]));
        take(r, 2 * h, Vector(vcvt_f32_f16(vget_low_f16(both))));
        if (2 * h + 1 < Vectors) take(r, 2 * h + 1, Vector(vcvt_high_f32_f16(both)));
      }
    }
  }

  uint16x8_t even[Rows][across];
  uint16x8_t odd[Rows][across];
};

/// Works through rows `first` to `last`, whose number is a multiple of Rows.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_half_tiles(const GemmRows& left, HalfRows halves, std::int64_t first,
                                      std::int64_t last, HalfPanel& panel, const Store& store) {
  const bool has_totals = left.depth() > half_sum_length;
  const std::int64_t ahead_step = panel.ahead_step;
  const char* ahead = panel.ahead;
  // No registers are left for the f32 totals.
  float totals_memory[Rows * half_panel_width];
  float* totals = totals_memory;
  hide_from_optimizer(totals);
  const auto total = [&](int r, int v) OCELLUS_INLINE { return totals + r * half_panel_width + v * lanes; };

  for (std::int64_t row = first; row < last; row += Rows) {
    const Half* rows[Rows];
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      rows[r] = left.row_starts != nullptr ? halves.data + left.row_starts[row + r] : halves.row(row + r);
    }
    prefetch_tile<Rows>(store, row + 2 * Rows);
    if (has_totals) {
      OCELLUS_UNROLL for (int i = 0; i < Rows * 4; ++i) Whole().store(splat(0), totals + i * lanes);
    }
    HalfSums<Rows, Vectors> sums;
    sums.clear();
    const Half* weights = panel.weights;
    std::int64_t room = half_sum_length;
    for (const std::int64_t run : left.runs) {
      for (std::int64_t k = run, run_end = run + left.run_length; k < run_end;) {
        if (room == 0) {
          sums.widen([&](int r, int v, Vector values)
                         OCELLUS_INLINE { Whole().store(Whole().load(total(r, v)) + values, total(r, v)); });
          sums.clear();
          room = half_sum_length;
        }
        const std::int64_t end = std::min(run_end, k + room);
        room -= end - k;
        for (; k + 1 < end; k += 2, weights += 2 * half_panel_width, ahead += ahead_step) {
          __builtin_prefetch(ahead, 0, 2);
          sums.template add<2>(rows, k, weights);
        }
        if (k < end) {
          sums.template add<1>(rows, k++, weights);
          weights += half_panel_width;
        }
      }
    }

    Vector results[Rows][Vectors];
    sums.widen([&](int r, int v, Vector values) OCELLUS_INLINE { results[r][v] = values; });
    if (has_totals) {
      OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
        OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) results[r][v] += Whole().load(total(r, v));
      }
    }
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Vector scale = Whole().load(panel.scales + v * lanes);
      const Vector bias = Whole().load(panel.bias + v * lanes);
      OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) results[r][v] = hn::MulAdd(results[r][v], scale, bias);
    }
    if (panel.last_lanes == lanes) {
      store_tile(results, store, row, Whole());
    } else {
      store_tile(results, store, row, Partial(panel.last_lanes));
    }
  }
  panel.ahead = ahead;
}

template <int Vectors>
void multiply_half_panel(const GemmRows& left, HalfRows halves, HalfPanel& panel, const Store& store) {
  // `sixes` to `twos`: where tiles of each height end. Two rows still keep both of the FMA units busy.
  const std::int64_t sixes = left.count / 6 * 6;
  const std::int64_t twos = left.count / 2 * 2;
  if (sixes > 0) multiply_half_tiles<6, Vectors>(left, halves, 0, sixes, panel, store);
  if (twos > sixes) multiply_half_tiles<2, Vectors>(left, halves, sixes, twos, panel, store);
  if (left.count > twos) multiply_half_tiles<1, Vectors>(left, halves, twos, left.count, panel, store);
}

void multiply_halves(const GemmRows& left, HalfRows halves, const Half* panels, std::int64_t columns,
                     const Store& store) {
  constexpr decltype(&multiply_half_panel<1>) by_vectors[] = {multiply_half_panel<1>, multiply_half_panel<2>,
                                                              multiply_half_panel<3>, multiply_half_panel<4>};
  const std::int64_t size = half_panel_size(left.depth());
  const std::int64_t tiles = left.count / gemm_tile_rows + 1;
  for (std::int64_t column = 0; column < columns; column += half_panel_width, panels += size) {
    const std::int64_t width = std::min(half_panel_width, columns - column);
    const std::int64_t vectors = (width + lanes - 1) / lanes;
    HalfPanel panel{.scales = reinterpret_cast<const float*>(panels),
                    .weights = panels + half_panel_header,
                    .last_lanes = width - (vectors - 1) * lanes,
                    .ahead = reinterpret_cast<const char*>(panels + size),
                    // One step of the inner loop reads a cache line of weights.
                    .ahead_step = (cache_line + tiles - 1) / tiles};
    if (store.bias != nullptr) std::copy_n(store.bias + column, width, panel.bias);
    by_vectors[vectors - 1](left, halves, panel, store.from(0, column));
  }
}

float round_to_halves(ConstRows in, RowsOf<Half> out, Extent extent) {
  if (in.pitch == extent.width && out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  // Without their signs, the bits of f16 values are ordered as their magnitudes are, and NaN is above them.
  uint16x8_t largest = vdupq_n_u16(0);
  const auto convert = [&](const float* from, Half* to) OCELLUS_INLINE {
    const uint16x8_t bits =
        vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(from)), vld1q_f32(from + lanes)));
    largest = vmaxq_u16(largest, vandq_u16(bits, vdupq_n_u16(0x7FFF)));
    vst1q_u16(to, bits);
  };
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    if (extent.width < half_lanes) {
      float from[half_lanes] = {};
      Half to[half_lanes];
      std::copy_n(in.row(row), extent.width, from);
      convert(from, to);
      std::copy_n(to, extent.width, out.row(row));
      continue;
    }
    // The last vector overlaps the one before it.
    const std::int64_t last = extent.width - half_lanes;
    for (std::int64_t i = 0; i < last; i += half_lanes) convert(in.row(row) + i, out.row(row) + i);
    convert(in.row(row) + last, out.row(row) + last);
  }
  return std::bit_cast<__fp16>(vmaxvq_u16(largest));
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace ocellus::cpu {

bool has_half_arithmetic() {
  // The layers split their work by the f32 kernels' panels.
  return neon::has_half_arithmetic() && vector_shape().panel_width == half_panel_width;
}

float to_halves(ConstRows in, RowsOf<Half> out, Extent extent) {
  return HWY_NAMESPACE::round_to_halves(in, out, extent);
}

void half_gemm(const GemmRows& left, HalfRows halves, const Half* panels, std::int64_t columns,
               const Store& store) {
  HWY_NAMESPACE::multiply_halves(left, halves, panels, columns, store);
}

}  // namespace ocellus::cpu

#else

namespace ocellus::cpu {

bool has_half_arithmetic() { return false; }

float to_halves(ConstRows /*in*/, RowsOf<Half> /*out*/, Extent /*extent*/) {
  HWY_ABORT("to_halves() was called although has_half_arithmetic() is false");
}

void half_gemm(const GemmRows& /*left*/, HalfRows /*halves*/, const Half* /*panels*/,
               std::int64_t /*columns*/, const Store& /*store*/) {
  HWY_ABORT("half_gemm() was called although has_half_arithmetic() is false");
}

}  // namespace ocellus::cpu

#endif
