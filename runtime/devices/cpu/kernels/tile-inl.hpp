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

/// Hides a pointer's origin. GCC would otherwise work out every row's address ahead of the loop, and spill
/// them.
template <class T>
HWY_INLINE void keep_stepping(T*& pointer) {
  asm("" : "+r"(pointer));
}

template <Rectifier Kind>
HWY_INLINE Vector rectify(Vector x, Vector parameter) {
  if constexpr (Kind == Rectifier::clamp) {
    // Floats from 0 up are in the order of their bits, and integer comparisons leave the multipliers free.
    const hn::RebindToSigned<Floats> bits;
    return hn::BitCast(Floats(),
                       hn::Min(hn::Max(hn::BitCast(bits, x), hn::Zero(bits)), hn::BitCast(bits, parameter)));
  }
  return Kind == Rectifier::leaky ? hn::IfNegativeThenElse(x, x * parameter, x) : x;
}

template <Rectifier Kind, int Rows, int Vectors>
HWY_INLINE void rectify_tile(Vector (&sums)[Rows][Vectors], float parameter) {
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r) {
    OCELLUS_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = rectify<Kind>(sums[r][v], splat(parameter));
  }
}

/// Finishes sums that already hold their bias. The last vector of each row goes through `last`.
template <int Rows, int Vectors, class Last>
HWY_INLINE void store_tile(Vector (&sums)[Rows][Vectors], const Store& store, std::int64_t first_row,
                           const Last& last, std::int64_t column = 0) {
  if (store.residual.data != nullptr) {
    const float* from = store.residual.row(first_row) + column;
    OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, from += store.residual.pitch) {
      keep_stepping(from);
      OCELLUS_UNROLL for (int v = 0; v + 1 < Vectors; ++v) sums[r][v] += Whole().load(from + v * lanes);
      sums[r][Vectors - 1] += last.load(from + (Vectors - 1) * lanes);
    }
  }
  if (store.rectifier == Rectifier::clamp) {
    rectify_tile<Rectifier::clamp>(sums, store.parameter);
  } else if (store.rectifier == Rectifier::leaky) {
    rectify_tile<Rectifier::leaky>(sums, store.parameter);
  }
  const std::int64_t pitch = store.out.pitch;
  float* to = store.out.row(first_row) + column;
  OCELLUS_UNROLL for (int r = 0; r < Rows; ++r, to += pitch) {
    keep_stepping(to);
    OCELLUS_UNROLL for (int v = 0; v + 1 < Vectors; ++v) Whole().store(sums[r][v], to + v * lanes);
    last.store(sums[r][Vectors - 1], to + (Vectors - 1) * lanes);
  }
}

}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
