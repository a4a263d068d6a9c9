// Applies a Store to a tile of sums that is held in registers, and writes the tile to memory.
#if defined(OCELLUS_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OCELLUS_TILE_INL
#undef OCELLUS_TILE_INL
#else
#define OCELLUS_TILE_INL
#endif

#include <algorithm>

#include "runtime/devices/cpu/kernels/store.hpp"
#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {

/// Hides a pointer's origin. GCC would otherwise work out every row's address ahead of the loop, and spill
/// them.
template <class T>
HWY_INLINE void hide_from_optimizer(T*& pointer) {
  asm("" : "+r"(pointer));
}

HWY_INLINE void add_product(Vector& sum, Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX2
  // Left to choose among the three forms of FMA, GCC moves the sums between registers until they spill.
  auto raw = sum.raw;
  asm("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  sum.raw = raw;
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

template <int Rows, int Vectors, class Map>
HWY_INLINE void map_tile(Vector (&sums)[Rows][Vectors], const Map& map) {
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = map(sums[r][v]);
  }
}

/// Applies one step at a time to the whole tile, because no registers are free to hold the table.
template <int Rows, int Vectors>
HWY_INLINE void requantize_tile(Vector (&sums)[Rows][Vectors], ConstRows grid) {
  const hn::RebindToSigned<Floats> bits;
  OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
    const auto entry = [&](int row) OCELLUS_INLINE { return Whole().load(grid.row(row) + v * lanes); };
    const auto for_rows = [&](const auto& step) OCELLUS_INLINE {
      OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) sums[r][v] = step(sums[r][v]);
    };
    for_rows([&](Vector x) OCELLUS_INLINE {
      return hn::MulAdd(x, entry(in_scale), entry(in_shift)) + splat(rounding_addend);
    });
    for_rows([&](Vector x) OCELLUS_INLINE {
      const auto above = hn::Max(hn::BitCast(bits, x), hn::BitCast(bits, entry(lowest_level)));
      return hn::BitCast(Floats(), hn::Min(above, hn::BitCast(bits, entry(highest_level)))) -
             splat(rounding_addend);
    });
    for_rows([&](Vector level)
                 OCELLUS_INLINE { return hn::MulAdd(level, entry(out_scale), entry(out_shift)); });
  }
}

/// Applies the Store to sums that already include their bias. The last vector of each row is loaded and
/// stored through `last`, which may be a Partial.
template <int Rows, int Vectors, class Last>
HWY_INLINE void store_tile(Vector (&sums)[Rows][Vectors], const Store& store, std::int64_t first_row,
                           const Last& last, std::int64_t column = 0) {
  if (store.residual.data != nullptr) {
    const float* from = store.residual.row(first_row) + column;
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, from += store.residual.pitch) {
      hide_from_optimizer(from);
      OCELLUS_UNROLL for (int v = 0; v + 1 < Vectors; ++v) sums[r][v] += Whole().load(from + v * lanes);
      sums[r][Vectors - 1] += last.load(from + (Vectors - 1) * lanes);
    }
  }
  if (store.rectifier == Rectifier::relu) {
    map_tile(sums, [](Vector x) OCELLUS_INLINE { return at_least(x, splat(0)); });
  } else if (store.rectifier == Rectifier::clamp) {
    const Vector limit = splat(store.parameter);
    map_tile(sums, [&](Vector x) OCELLUS_INLINE { return at_most(at_least(x, splat(0)), limit); });
  } else if (store.rectifier == Rectifier::leaky) {
    const Vector slope = splat(store.parameter);
    map_tile(sums, [&](Vector x) OCELLUS_INLINE { return hn::IfNegativeThenElse(x, x * slope, x); });
  }
  if (store.grid.data != nullptr) requantize_tile(sums, store.grid.from(0, column));
  const std::int64_t pitch = store.out.pitch;
  float* to = store.out.row(first_row) + column;
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, to += pitch) {
    hide_from_optimizer(to);
    OCELLUS_UNROLL for (int v = 0; v + 1 < Vectors; ++v) Whole().store(sums[r][v], to + v * lanes);
    last.store(sums[r][Vectors - 1], to + (Vectors - 1) * lanes);
  }
}

}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
