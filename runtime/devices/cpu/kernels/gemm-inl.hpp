// The tile loops that the float and the integer GEMM share. They treat operands as opaque 4-byte words, and a
// MultiplyAdd type supplies the arithmetic:
//
//   static Vector start(const float* bias);                      // the first value of a sum
//   static void add(Vector& sum, Vector a, Vector b);
//   Vector finish(Vector sum, const float* bias, std::int64_t column) const;
#if defined(OCELLUS_GEMM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OCELLUS_GEMM_INL
#undef OCELLUS_GEMM_INL
#else
#define OCELLUS_GEMM_INL
#endif

#include <utility>

#include "runtime/devices/cpu/kernels/gemm.hpp"
#include "runtime/devices/cpu/kernels/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {

/// Six rows of this many sums, with the weights and one input, fill the 16 or 32 vector registers.
inline constexpr int panel_vectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// The rows of a tile when the depth is small. With 16 registers, eight sums are enough to keep the FMA units
/// busy, and the short epilogue overlaps with the next tile: on Zen 3, 16 channels run at 97% of the peak
/// rate, against 77% with twelve sums.
template <int Vectors>
inline constexpr int shallow_tile_rows = Vectors == 1 ? 8 : (panel_vectors == 2 ? 4 : 6);
inline constexpr std::int64_t max_shallow_depth = 256;

inline constexpr std::int64_t panel_width = panel_vectors * lanes;
inline constexpr std::int64_t cache_line = 64;

struct Panel {  // A range of columns of the packed weights. A tile is a few output rows of those columns.
  const float* weights;
  std::int64_t first_column;
  /// The number of valid columns in the panel's last vector.
  std::int64_t last_lanes;
  /// The panel's bias, padded with zeros.
  float bias[panel_vectors * lanes];
  /// The next address to prefetch. It advances through the next panel as the tiles of this one are computed.
  const char* ahead;
  std::int64_t ahead_step;
};

/// Fetches the cache lines that a later tile will be stored to, and those of its residual.
template <int Count>
HWY_INLINE void prefetch_tile(const Store& store, std::int64_t row, std::int64_t column = 0) {
  float* out = store.out.row(row) + column;
  OCELLUS_UNROLL for (int r = 0; r < Count; ++r, out += store.out.pitch) {
    hide_from_optimizer(out);
    __builtin_prefetch(out, 1);
  }
  if (store.residual.data == nullptr) return;
  const float* residual = store.residual.row(row) + column;
  OCELLUS_UNROLL for (int r = 0; r < Count; ++r, residual += store.residual.pitch) {
    hide_from_optimizer(residual);
    __builtin_prefetch(residual);
  }
}

template <class MultiplyAdd, int Rows, int Vectors>
HWY_INLINE void start_tile(Vector (&sums)[Rows][Vectors], const float* bias) {
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = MultiplyAdd::start(bias + v * lanes);
  }
}

template <class MultiplyAdd, int Rows, int Vectors>
HWY_INLINE void finish_tile(const MultiplyAdd& multiply_add, Vector (&sums)[Rows][Vectors], const float* bias,
                            std::int64_t column) {
  OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      sums[r][v] = multiply_add.finish(sums[r][v], bias + v * lanes, column + v * lanes);
    }
  }
}

template <class MultiplyAdd, int Rows, int Vectors>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const float* const (&rows)[Rows], std::int64_t k,
                           const float* weights) {
  Vector column[Vectors];
  OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) column[v] = Whole().load(weights + v * lanes);
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    const Vector x = splat(rows[r][k]);
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) MultiplyAdd::add(sums[r][v], x, column[v]);
  }
}

/// Works through rows `first` to `last`, whose number is a multiple of Rows.
template <int Rows, int Vectors, class MultiplyAdd>
HWY_NOINLINE void multiply_tiles(const MultiplyAdd multiply_add, const GemmRows& left, std::int64_t first,
                                 std::int64_t last, Panel& panel, const Store& store) {
  constexpr std::int64_t width = Vectors * lanes;
  const std::int64_t length = left.run_length;
  const std::int64_t ahead_step = panel.ahead_step;
  const char* ahead = panel.ahead;
  for (std::int64_t row = first; row < last; row += Rows) {
    Vector sums[Rows][Vectors];
    start_tile<MultiplyAdd>(sums, panel.bias);
    const float* rows[Rows];
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) rows[r] = left.row(row + r);
    prefetch_tile<Rows>(store, row + 2 * Rows);
    const float* weights = panel.weights;
    for (const std::int64_t run : left.runs) {
      std::int64_t k = run;
      for (const std::int64_t end = run + length - 1; k < end;
           k += 2, weights += 2 * width, ahead += ahead_step) {
        __builtin_prefetch(ahead, 0, 2);
        accumulate<MultiplyAdd>(sums, rows, k, weights);
        accumulate<MultiplyAdd>(sums, rows, k + 1, weights + width);
      }
      if (length % 2 != 0) {
        accumulate<MultiplyAdd>(sums, rows, k, weights);
        weights += width;
      }
    }
    finish_tile(multiply_add, sums, panel.bias, panel.first_column);
    if (panel.last_lanes == lanes) {
      store_tile(sums, store, row, Whole());
    } else {
      store_tile(sums, store, row, Partial(panel.last_lanes));
    }
  }
  panel.ahead = ahead;
}

/// The number of rows to process in tiles of 6. Tiles of 4 and 5 rows are as efficient, and smaller ones are
/// not, so where possible the remainder is a sum of fours and at most one five.
inline std::int64_t rows_in_sixes(std::int64_t count) {
  constexpr std::int64_t rests[] = {0, 13, 8, 9, 4, 5};
  return std::max<std::int64_t>(count - rests[count % 6], 0);
}

template <int Vectors, class MultiplyAdd>
void multiply_panel(const MultiplyAdd& multiply_add, const GemmRows& left, Panel& panel, const Store& store) {
  // `sixes` to `twos`: where tiles of each height end.
  const bool prefers_fours = shallow_tile_rows<Vectors> == 4 && left.depth() <= max_shallow_depth;
  const std::int64_t sixes =
      prefers_fours ? (left.count >= 6 && left.count % 4 >= 2 ? 6 : 0) : rows_in_sixes(left.count);
  const std::int64_t rest = left.count - sixes;
  const std::int64_t fives = sixes + (rest % 2 != 0 && rest >= 5 ? 5 : 0);
  const std::int64_t fours = fives + (left.count - fives) / 4 * 4;
  const std::int64_t twos = fours + (left.count - fours) / 2 * 2;
  if (sixes > 0) multiply_tiles<6, Vectors>(multiply_add, left, 0, sixes, panel, store);
  if (fives > sixes) multiply_tiles<5, Vectors>(multiply_add, left, sixes, fives, panel, store);
  if (fours > fives) multiply_tiles<4, Vectors>(multiply_add, left, fives, fours, panel, store);
  if (twos > fours) multiply_tiles<2, Vectors>(multiply_add, left, fours, twos, panel, store);
  if (left.count > twos) multiply_tiles<1, Vectors>(multiply_add, left, twos, left.count, panel, store);
}

template <int Vectors = panel_vectors, class MultiplyAdd>
void multiply_panel_of(std::int64_t vectors, const MultiplyAdd& multiply_add, const GemmRows& left,
                       Panel& panel, const Store& store) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return multiply_panel_of<Vectors - 1>(vectors, multiply_add, left, panel, store);
  }
  multiply_panel<Vectors>(multiply_add, left, panel, store);
}

template <class MultiplyAdd>
void multiply_by_panels(const MultiplyAdd& multiply_add, const GemmRows& left, const float* packed,
                        std::int64_t first_column, std::int64_t columns, const Store& store) {
  const auto tiles = static_cast<std::uint32_t>(left.count / gemm_tile_rows + 1);
  const std::int64_t step =
      std::min<std::int64_t>(cache_line, (2 * panel_width * sizeof(float) + tiles - 1) / tiles);
  for (std::int64_t column = first_column; column < columns; column += panel_width) {
    const std::int64_t width = std::min(panel_width, columns - column);
    const std::int64_t vectors = (width + lanes - 1) / lanes;
    const float* weights = packed + column * left.depth();
    Panel panel{weights,
                column,
                width - (vectors - 1) * lanes,
                {},
                reinterpret_cast<const char*>(weights + vectors * lanes * left.depth()),
                step};
    if (store.bias != nullptr) {
      for_vectors(width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
        Whole().store(access.load(store.bias + column + i), panel.bias + i);
      });
    }
    multiply_panel_of(vectors, multiply_add, left, panel, store.from(0, column));
  }
}

/// A variant for columns whose weights fit the L1 cache, where a tile is too short to hide any loop overhead.
/// Each tile of rows goes through all the panels, so the input and the output are both accessed in order.
template <int Vectors, class MultiplyAdd>
HWY_NOINLINE void multiply_by_rows(const MultiplyAdd multiply_add, ConstRows left, std::int64_t depth,
                                   const float* packed, const Store store, std::int64_t first_column,
                                   Extent extent) {
  constexpr int tile = shallow_tile_rows<Vectors>;
  constexpr std::int64_t width = Vectors * lanes;
  static constexpr float no_bias[width] = {};
  const float* const first_bias = store.bias != nullptr ? store.bias : no_bias;
  const std::int64_t bias_step = store.bias != nullptr ? width : 0;
  const char* ahead = reinterpret_cast<const char*>(packed + depth * extent.width);
  // The weights that follow, if they are of the same size, have been prefetched by the last tile.
  const std::int64_t ahead_step =
      std::min<std::int64_t>(cache_line, 4 * tile * width * std::int64_t{sizeof(float)} / extent.rows + 1);
  for (std::int64_t row = 0; row < extent.rows; row += tile) {
    const float* rows[tile];
    rows[0] = left.row(row);
    OCELLUS_UNROLL for (int r = 1; r < tile; ++r) {
      rows[r] = rows[r - 1] + left.pitch;
      hide_from_optimizer(rows[r]);
    }
    const float* weights = packed;
    const float* bias = first_bias;
    for (std::int64_t column = 0; column < extent.width; column += width, bias += bias_step) {
      Vector sums[tile][Vectors];
      start_tile<MultiplyAdd>(sums, bias);
      for (std::int64_t k = 0; k < depth; k += 4, ahead += ahead_step) {
        __builtin_prefetch(ahead, 0, 2);
        OCELLUS_UNROLL for (int i = 0; i < 4; ++i, weights += width)
            accumulate<MultiplyAdd>(sums, rows, k + i, weights);
      }
      finish_tile(multiply_add, sums, bias, first_column + column);
      store_tile(sums, store, row, Whole(), column);
    }
  }
}

/// Computes the columns from `first` up to `end`, which are whole panels of Vectors.
template <int Vectors, class MultiplyAdd>
void multiply_shallow(const MultiplyAdd& multiply_add, const GemmRows& left, const float* packed,
                      std::int64_t first, std::int64_t end, const Store& store) {
  const std::int64_t depth = left.run_length;
  constexpr std::int64_t tile = shallow_tile_rows<Vectors>;
  // A remainder of under four rows is slow by itself, so it joins the tile before it.
  const std::int64_t rest = left.count % tile;
  const std::int64_t tiled = left.count - (rest == 0 || rest >= 4 ? rest : rest + tile);
  multiply_by_rows<Vectors>(multiply_add, left.rows, depth, packed + first * depth, store.from(0, first),
                            first, {tiled, end - first});
  if (tiled < left.count)
    multiply_by_panels(multiply_add, {left.rows.from(tiled), left.count - tiled, depth}, packed, first, end,
                       store.from(tiled));
}

template <class MultiplyAdd>
void multiply_with(const MultiplyAdd& multiply_add, const GemmRows& left, const float* packed,
                   std::int64_t columns, const Store& store) {
  constexpr std::int64_t cached_weights = 4096;
  const std::int64_t depth = left.run_length;
  const bool plain = left.runs.data() == GemmRows::one_run && left.row_starts == nullptr && depth % 4 == 0;
  std::int64_t done = 0;
  // multiply_by_rows() needs several tiles to prefetch the next weights.
  if (plain && left.count >= 4 * gemm_tile_rows && depth > 0 &&
      depth * std::min(columns, panel_width) <= cached_weights) {
    const std::int64_t most = std::max(cached_weights / depth / panel_width, std::int64_t{1}) * panel_width;
    for (const std::int64_t panels_end = columns - columns % panel_width; done < panels_end;) {
      const std::int64_t end = std::min(done + most, panels_end);
      multiply_shallow<panel_vectors>(multiply_add, left, packed, std::exchange(done, end), end, store);
    }
    if (columns - done == lanes) return multiply_shallow<1>(multiply_add, left, packed, done, columns, store);
    if (columns - done == 2 * lanes)
      return multiply_shallow<2>(multiply_add, left, packed, done, columns, store);
  }
  if (done < columns) multiply_by_panels(multiply_add, left, packed, done, columns, store);
}

}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
