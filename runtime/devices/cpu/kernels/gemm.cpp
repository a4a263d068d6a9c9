#include "runtime/devices/cpu/kernels/gemm.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/gemm.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t panel_width = panel_vectors * lanes;
constexpr std::int64_t cache_line = 64;

struct Panel {
  const float* weights;
  /// The columns of its last vector that exist.
  std::int64_t last_lanes;
  /// Padded with zeros.
  float bias[panel_vectors * lanes];
  /// The tiles share the work of prefetching the next panel: this walks through it once.
  const char* ahead;
  std::int64_t ahead_step;
};

/// Fetches the cache lines that a later tile will be stored to.
template <int Count>
HWY_INLINE void prefetch_tile(Rows out) {
  OCELLUS_UNROLL for (int r = 0; r < Count; ++r, out.data += out.pitch) {
    keep_stepping(out.data);
    __builtin_prefetch(out.data, 1);
  }
}

HWY_INLINE void add_product(Vector& sum, Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX2
  // Left to choose among the three forms of FMA, GCC moves the sums between registers until they spill.
  asm("vfmadd231ps %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

template <int Rows, int Vectors>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const float* const (&rows)[Rows], std::int64_t k,
                           const float* weights) {
  Vector column[Vectors];
  OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) column[v] = Whole().load(weights + v * lanes);
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    const Vector x = splat(rows[r][k]);
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) add_product(sums[r][v], x, column[v]);
  }
}

/// Works through rows `first` to `last`, whose number is a multiple of Rows.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const GemmRows& left, std::int64_t first, std::int64_t last, Panel& panel,
                                 const Store& store) {
  constexpr std::int64_t width = Vectors * lanes;
  const std::int64_t length = left.run_length;
  const std::int64_t ahead_step = panel.ahead_step;
  const char* ahead = panel.ahead;
  for (std::int64_t row = first; row < last; row += Rows) {
    Vector sums[Rows][Vectors];
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = Whole().load(panel.bias + v * lanes);
    }
    const float* rows[Rows];
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) rows[r] = left.row(row + r);
    prefetch_tile<Rows>(store.out.from(row + 2 * Rows));
    const float* weights = panel.weights;
    for (const std::int64_t run : left.runs) {
      std::int64_t k = run;
      for (const std::int64_t end = run + length - 1; k < end;
           k += 2, weights += 2 * width, ahead += ahead_step) {
        __builtin_prefetch(ahead, 0, 2);
        accumulate(sums, rows, k, weights);
        accumulate(sums, rows, k + 1, weights + width);
      }
      if (length % 2 != 0) {
        accumulate(sums, rows, k, weights);
        weights += width;
      }
    }
    if (panel.last_lanes == lanes) {
      store_tile(sums, store, row, Whole());
    } else {
      store_tile(sums, store, row, Partial(panel.last_lanes));
    }
  }
  panel.ahead = ahead;
}

/// Tiles of 4 rows are as efficient as those of 6, and those of 2 are not, so two or three are never left
/// over.
std::int64_t rows_in_sixes(std::int64_t count) {
  const std::int64_t sixes = count / 6 * 6;
  return sixes > 0 && (count - sixes) / 2 == 1 ? sixes - 6 : sixes;
}

template <int Vectors>
void multiply_panel(const GemmRows& left, Panel& panel, const Store& store) {
  const std::int64_t sixes = rows_in_sixes(left.count);
  const std::int64_t fours = sixes + (left.count - sixes) / 4 * 4;
  const std::int64_t twos = fours + (left.count - fours) / 2 * 2;
  if (sixes > 0) multiply_tiles<6, Vectors>(left, 0, sixes, panel, store);
  if (fours > sixes) multiply_tiles<4, Vectors>(left, sixes, fours, panel, store);
  if (twos > fours) multiply_tiles<2, Vectors>(left, fours, twos, panel, store);
  if (left.count > twos) multiply_tiles<1, Vectors>(left, twos, left.count, panel, store);
}

template <int Vectors = panel_vectors>
void multiply_panel_of(std::int64_t vectors, const GemmRows& left, Panel& panel, const Store& store) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return multiply_panel_of<Vectors - 1>(vectors, left, panel, store);
  }
  multiply_panel<Vectors>(left, panel, store);
}

void multiply_by_panels(const GemmRows& left, const float* packed, std::int64_t columns, const Store& store) {
  const auto tiles = static_cast<std::uint32_t>(left.count / gemm_tile_rows + 1);
  const std::int64_t step =
      std::min<std::int64_t>(cache_line, (2 * panel_width * sizeof(float) + tiles - 1) / tiles);
  for (std::int64_t column = 0; column < columns; column += panel_width) {
    const std::int64_t width = std::min(panel_width, columns - column);
    const std::int64_t vectors = (width + lanes - 1) / lanes;
    const float* weights = packed + column * left.depth();
    Panel panel{weights,
                width - (vectors - 1) * lanes,
                {},
                reinterpret_cast<const char*>(weights + vectors * lanes * left.depth()),
                step};
    if (store.bias != nullptr) {
      for_vectors(width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
        Whole().store(access.load(store.bias + column + i), panel.bias + i);
      });
    }
    multiply_panel_of(vectors, left, panel, store.from(0, column));
  }
}

/// For weights that fit the first cache, where a tile is too short to hide any bookkeeping. Each tile of rows
/// goes through all the panels, so the input and the output are both walked in order.
HWY_NOINLINE void multiply_by_rows(ConstRows left, std::int64_t depth, const float* packed, const Store store,
                                   Extent extent) {
  constexpr int tile = gemm_tile_rows;
  static constexpr float no_bias[panel_width] = {};
  const char* ahead = reinterpret_cast<const char*>(packed + depth * extent.width);
  for (std::int64_t row = 0; row < extent.rows; row += tile) {
    const float* rows[tile];
    rows[0] = left.row(row);
    OCELLUS_UNROLL for (int r = 1; r < tile; ++r) {
      rows[r] = rows[r - 1] + left.pitch;
      keep_stepping(rows[r]);
    }
    const float* weights = packed;
    for (std::int64_t column = 0; column < extent.width; column += panel_width) {
      prefetch_tile<tile>(store.out.from(row + 2 * tile, column));
      const float* bias = store.bias != nullptr ? store.bias + column : no_bias;
      Vector sums[tile][panel_vectors];
      OCELLUS_UNROLL for (int r = 0; r < tile; ++r) {
        OCELLUS_UNROLL for (int v = 0; v < panel_vectors; ++v) sums[r][v] = Whole().load(bias + v * lanes);
      }
      for (std::int64_t k = 0; k < depth; k += 4, ahead += cache_line) {
        __builtin_prefetch(ahead, 0, 2);
        OCELLUS_UNROLL for (int i = 0; i < 4; ++i, weights += panel_width)
            accumulate(sums, rows, k + i, weights);
      }
      store_tile(sums, store, row, Whole(), column);
    }
    // Four tiles have fetched as many weights again; the others need only touch what is here.
    if (row >= 3 * tile) ahead = reinterpret_cast<const char*>(packed);
  }
}

void multiply(const GemmRows& left, const float* packed, std::int64_t columns, const Store& store) {
  constexpr std::int64_t cached_weights = 4096;
  const std::int64_t depth = left.run_length;
  const bool plain = left.runs.data() == GemmRows::one_run && left.row_starts == nullptr && depth % 4 == 0;
  if (!plain || depth * columns > cached_weights || columns % panel_width != 0)
    return multiply_by_panels(left, packed, columns, store);
  const std::int64_t tiled = rows_in_sixes(left.count);
  multiply_by_rows(left.rows, depth, packed, store, {tiled, columns});
  if (tiled < left.count)
    multiply_by_panels({left.rows.from(tiled), left.count - tiled, depth}, packed, columns,
                       store.from(tiled));
}

VectorShape shape() { return {lanes, panel_vectors * lanes}; }

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(multiply);
HWY_EXPORT(shape);

VectorShape vector_shape() { return HWY_DYNAMIC_DISPATCH(shape)(); }

void gemm(const GemmRows& left, const float* packed, std::int64_t columns, const Store& store) {
  HWY_DYNAMIC_DISPATCH(multiply)(left, packed, columns, store);
}

void pack_panels(const StridedMatrix& matrix, float* packed) {
  const VectorShape vectors = vector_shape();
  for (std::int64_t first = 0; first < matrix.columns; first += vectors.panel_width) {
    const std::int64_t width = std::min(vectors.panel_width, matrix.columns - first);
    const std::int64_t padded = vectors.padded(width);
    for (std::int64_t row = 0; row < matrix.rows; ++row, packed += padded) {
      const float* from = matrix.data + row * matrix.row_stride + first * matrix.column_stride;
      for (std::int64_t i = 0; i < width; ++i) packed[i] = from[i * matrix.column_stride];
      std::fill(packed + width, packed + padded, 0.0F);
    }
  }
}

}  // namespace ocellus::cpu
#endif
