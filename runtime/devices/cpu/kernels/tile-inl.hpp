// What the float and the integer matrix products share: the walk over tiles, and the store of one.
#if defined(OCELLUS_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OCELLUS_TILE_INL
#undef OCELLUS_TILE_INL
#else
#define OCELLUS_TILE_INL
#endif

#include <algorithm>

#include "runtime/devices/cpu/kernels/gemm.hpp"
#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {

/// Six rows of this many sums, with the weights and one input, fill the 16 or 32 vector registers.
inline constexpr int panel_vectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// Finishes sums that already hold their bias. The last vector of each row goes through `last`.
template <int Rows, int Vectors, class Last>
HWY_INLINE void store_tile(Vector (&sums)[Rows][Vectors], const Store& store, std::int64_t first_row,
                           const Last& last) {
  if (store.residual.data != nullptr) {
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      const float* from = store.residual.row(first_row + r);
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = hn::Add(sums[r][v],
                             v + 1 < Vectors ? Whole().load(from + v * lanes) : last.load(from + v * lanes));
      }
    }
  }
  if (store.clamps) {
    const Vector low = splat(store.low);
    const Vector high = splat(store.high);
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
      OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::Min(high, hn::Max(low, sums[r][v]));
    }
  }
  const cpu::Rows out = store.out.from(first_row);
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    OCELLUS_UNROLL for (int v = 0; v + 1 < Vectors; ++v) Whole().store(sums[r][v], out.row(r) + v * lanes);
    last.store(sums[r][Vectors - 1], out.row(r) + (Vectors - 1) * lanes);
  }
}

}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
