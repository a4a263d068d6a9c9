#include "runtime/devices/cpu/integer/kernels/gemm.hpp"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/integer/kernels/gemm.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/integer/kernels/dot-inl.hpp"
#include "runtime/devices/cpu/kernels/gemm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

/// Converts `count` bytes in vectors of at most `Lanes`. The last vector overlaps the one before it.
template <class Level, std::size_t Lanes>
HWY_INLINE void load_row(const std::uint8_t* from, Level* to, std::int64_t count) {
  const hn::CappedTag<Level, Lanes> levels;
  const hn::Rebind<std::uint8_t, decltype(levels)> bytes;
  constexpr auto width = static_cast<std::int64_t>(hn::MaxLanes(levels));
  if constexpr (width > 1) {
    if (count < width) return load_row<Level, width >= 16 ? width / 2 : 1>(from, to, count);
  }
  const auto convert = [&](std::int64_t i) OCELLUS_INLINE {
    if constexpr (sizeof(Level) == 2) {
      hn::StoreU(hn::PromoteTo(levels, hn::LoadU(bytes, from + i)), levels, to + i);
    } else {
      hn::StoreU(hn::Xor(hn::LoadU(bytes, from + i), hn::Set(bytes, quad_input_offset)), levels, to + i);
    }
  };
  for (std::int64_t i = 0; i + width < count; i += width) convert(i);
  convert(count - width);
}

template <class Level>
void load_rows(ConstByteRows in, RowsOf<std::byte> out, Extent extent) {
  if (in.pitch == extent.width && out.pitch == extent.width * std::int64_t{sizeof(Level)})
    extent = {1, extent.rows * extent.width};
  if (extent.width == 0) return;
  for (std::int64_t row = 0; row < extent.rows; ++row)
    load_row<Level, 32>(in.row(row), reinterpret_cast<Level*>(out.row(row)), extent.width);
}

void load_as(Packing packing, ConstByteRows in, RowsOf<std::byte> out, Extent extent) {
  (packing == Packing::pairs ? load_rows<std::int16_t> : load_rows<std::uint8_t>)(in, out, extent);
}

/// A range of columns of the packed weights. A tile is a few output rows of those columns.
struct LevelPanel {
  const std::int32_t* weights;
  std::int64_t column;
  std::int64_t width;
  /// The next address to prefetch. It advances through the next panel as the tiles of this one are computed.
  const char* ahead;
  std::int64_t ahead_step;
};

HWY_INLINE Sums broadcast_word(const std::byte* from) {
  std::int32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return hn::Set(SumLanes(), word);
}

template <class Dot, int Rows, int Vectors>
HWY_INLINE void add_words(Sums (&sums)[Rows][Vectors], const std::byte* const (&rows)[Rows], std::int64_t k,
                          const std::int32_t* weights) {
  Sums columns[Vectors];
  OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) columns[v] = load_sums(weights + v * lanes);
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    const Sums inputs = broadcast_word(rows[r] + k);
    if constexpr (requires { Dot::add_two(sums[r], inputs, columns); }) {
      Dot::add_two(sums[r], inputs, columns);
    } else {
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) Dot::add(sums[r][v], inputs, columns[v]);
    }
  }
}

template <int Rows, int Vectors>
HWY_INLINE void store_sums(const Sums (&sums)[Rows][Vectors], const SumStore& store, std::int64_t column,
                           std::byte* out, std::int64_t pitch) {
  if (store.type == SumStore::Type::sums) {
    auto* to = reinterpret_cast<std::int32_t*>(out);
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, to += pitch) {
      hide_from_optimizer(to);
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[r][v], SumLanes(), to + v * lanes);
    }
    return;
  }
  Vector tile[Rows][Vectors];
  OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
    const Vector scale = Whole().load(store.scales + column + v * lanes);
    const Vector bias = Whole().load(store.biases + column + v * lanes);
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) tile[r][v] =
        hn::MulAdd(hn::ConvertTo(Floats(), sums[r][v]), scale, bias);
  }
  store_scaled(tile, store, column, out, pitch);
}

/// A tile whose last vector is partial passes through a buffer: another thread may be writing after it.
HWY_NOINLINE void copy_tile(RowsOf<std::byte> from, RowsOf<std::byte> to, Extent bytes) {
  for (std::int64_t row = 0; row < bytes.rows; ++row) copy_few(from.row(row), to.row(row), bytes.width);
}

/// Makes the compiler hold every sum in a register at this point. With none to spare, GCC would otherwise
/// leave the sums in memory throughout the inner loop, which halves its speed.
template <int Rows, int Vectors>
HWY_INLINE void pin_to_registers([[maybe_unused]] Sums (&sums)[Rows][Vectors]) {
#if HWY_TARGET == HWY_AVX2
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
      auto raw = sums[r][v].raw;
      asm volatile("" : "+x"(raw));
      sums[r][v].raw = raw;
    }
  }
#endif
}

/// Works through rows `first` to `last`, whose number is a multiple of Rows.
template <class Dot, int Rows, int Vectors>
HWY_NOINLINE void multiply_level_tiles(const LevelRows& left, std::int64_t first, std::int64_t last,
                                       LevelPanel& panel, const SumStore& store) {
  constexpr std::int64_t width = Vectors * lanes;
  static constexpr std::int32_t no_offsets[width] = {};
  float buffer[Rows * width];
  const std::int32_t* const offsets = store.offsets != nullptr ? store.offsets + panel.column : no_offsets;
  const std::int64_t element = store.element_bytes();
  const RowsOf<std::byte> out{store.out + panel.column * element, store.pitch * element};
  const bool is_whole = panel.width == width;
  const std::int64_t run_bytes = left.run_words * word_bytes;
  const std::int64_t ahead_step = panel.ahead_step;
  const char* ahead = panel.ahead;
  for (std::int64_t row = first; row < last; row += Rows) {
    const std::byte* rows[Rows];
    if (left.row_starts != nullptr) {
      OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) rows[r] = left.data + left.row_starts[row + r];
    } else {
      const std::byte* next = left.data + row * left.pitch;
      OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, next += left.pitch) {
        hide_from_optimizer(next);
        rows[r] = next;
      }
    }
    Sums sums[Rows][Vectors];
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = load_sums(offsets + v * lanes);
    }
    pin_to_registers(sums);
    const std::int32_t* weights = panel.weights;
    const std::int64_t* run = left.runs.data();
    do {
      std::int64_t k = *run;
      const std::int64_t end = k + run_bytes;
      do {
        __builtin_prefetch(ahead, 0, 2);
        add_words<Dot>(sums, rows, k, weights);
        weights += width;
        ahead += ahead_step;
      } while ((k += word_bytes) < end);
    } while (++run != left.runs.data() + left.runs.size());
    pin_to_registers(sums);
    auto* const buffered = reinterpret_cast<std::byte*>(buffer);
    store_sums(sums, store, panel.column, is_whole ? out.row(row) : buffered, is_whole ? store.pitch : width);
    if (!is_whole) copy_tile({buffered, width * element}, out.from(row), {Rows, panel.width * element});
  }
  panel.ahead = ahead;
}

template <class Dot, int Vectors = panel_vectors>
HWY_INLINE void multiply_level_panel(const LevelRows& left, LevelPanel& panel, const SumStore& store) {
  if constexpr (Vectors > 1) {
    if (panel.width <= (Vectors - 1) * lanes)
      return multiply_level_panel<Dot, Vectors - 1>(left, panel, store);
  }
  // `sixes` to `twos` are where the tiles of each height end. Two tiles of 4 are faster than one of 6 and 2.
  const std::int64_t rest = left.count % 6;
  constexpr bool has_sixes = !requires { Dot::needs_short_tiles; };
  const std::int64_t sixes = has_sixes ? left.count - rest - (left.count > 6 && rest / 2 == 1 ? 6 : 0) : 0;
  const std::int64_t fours = sixes + (left.count - sixes) / 4 * 4;
  const std::int64_t twos = fours + (left.count - fours) / 2 * 2;
  if (sixes > 0) multiply_level_tiles<Dot, 6, Vectors>(left, 0, sixes, panel, store);
  if (fours > sixes) multiply_level_tiles<Dot, 4, Vectors>(left, sixes, fours, panel, store);
  if (twos > fours) multiply_level_tiles<Dot, 2, Vectors>(left, fours, twos, panel, store);
  if (left.count > twos) multiply_level_tiles<Dot, 1, Vectors>(left, twos, left.count, panel, store);
}

template <class Dot>
void multiply_levels_with(const LevelRows& left, const std::byte* packed, std::int64_t columns,
                          const SumStore& store) {
  const auto tiles = static_cast<std::uint32_t>(std::max<std::int64_t>(left.count / gemm_tile_rows, 1));
  const std::int64_t step = std::min<std::int64_t>(
      cache_line, (static_cast<std::uint32_t>(panel_width * word_bytes) + tiles - 1) / tiles);
  const std::int64_t words = left.words();
  for (std::int64_t column = 0; column < columns; column += panel_width) {
    const std::int64_t width = std::min(panel_width, columns - column);
    const std::int32_t* weights = reinterpret_cast<const std::int32_t*>(packed) + column * words;
    const std::int32_t* next = weights + (width + lanes - 1) / lanes * lanes * words;
    LevelPanel panel{weights, column, width, reinterpret_cast<const char*>(next), step};
    multiply_level_panel<Dot>(left, panel, store);
  }
}

void multiply_levels(Packing packing, const LevelRows& left, const std::byte* packed, std::int64_t columns,
                     const SumStore& store) {
#if OCELLUS_NEON
  if (packing == Packing::quads && neon::has_dot_products())
    return multiply_levels_with<NeonDot>(left, packed, columns, store);
#endif
  packing == Packing::pairs ? multiply_levels_with<PairDot>(left, packed, columns, store)
                            : multiply_levels_with<QuadDot>(left, packed, columns, store);
}

DotProducts find_dot_products() {
  DotProducts found = available_dot_products();
  found.quad_offset = quad_input_offset;
  return found;
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {
namespace {

template <class Level>
void pack_as(const LevelMatrix& matrix, Level* packed) {
  constexpr std::int64_t in_word = word_bytes / sizeof(Level);
  const VectorShape vectors = vector_shape();
  const std::int64_t run_words = (matrix.run_length + in_word - 1) / in_word;
  const std::int16_t* from = matrix.data;
  for (std::int64_t column = 0; column < matrix.columns; ++column) {
    const std::int64_t first = column / vectors.panel_width * vectors.panel_width;
    const std::int64_t pitch =
        in_word * vectors.padded(std::min(vectors.panel_width, matrix.columns - first));
    Level* to = packed + in_word * (first * matrix.runs * run_words + column - first);
    for (std::int64_t run = 0; run < matrix.runs; ++run, to += run_words * pitch) {
      for (std::int64_t i = 0; i < matrix.run_length; ++i)
        to[i / in_word * pitch + i % in_word] = static_cast<Level>(*from++);
    }
  }
}

}  // namespace

HWY_EXPORT(find_dot_products);
HWY_EXPORT(load_as);
HWY_EXPORT(multiply_levels);

DotProducts dot_products() { return HWY_DYNAMIC_DISPATCH(find_dot_products)(); }

void load_levels(Packing packing, ConstByteRows in, RowsOf<std::byte> out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(load_as)(packing, in, out, extent);
}

std::int64_t packed_bytes(Packing packing, const LevelMatrix& matrix) {
  return vector_shape().padded(matrix.columns) * matrix.runs * words_for(packing, matrix.run_length) *
         word_bytes;
}

void pack_levels(Packing packing, const LevelMatrix& matrix, std::byte* packed) {
  std::fill_n(packed, packed_bytes(packing, matrix), std::byte{0});
  packing == Packing::pairs ? pack_as(matrix, reinterpret_cast<std::int16_t*>(packed))
                            : pack_as(matrix, reinterpret_cast<std::int8_t*>(packed));
}

void integer_gemm(Packing packing, const LevelRows& left, const std::byte* packed, std::int64_t columns,
                  const SumStore& store) {
  HWY_DYNAMIC_DISPATCH(multiply_levels)(packing, left, packed, columns, store);
}

}  // namespace ocellus::cpu
#endif
