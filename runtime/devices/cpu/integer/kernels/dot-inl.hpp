// The dot product instructions: all that the integer GEMM needs to know of an instruction set. A Dot adds to
// each 32-bit lane of `sum` the products of the levels in that lane of `inputs` and of `weights`.
#if defined(OCELLUS_DOT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OCELLUS_DOT_INL
#undef OCELLUS_DOT_INL
#else
#define OCELLUS_DOT_INL
#endif

#include "runtime/devices/cpu/integer/kernels/bytes-inl.hpp"
#include "runtime/devices/cpu/integer/kernels/gemm.hpp"
#include "runtime/devices/cpu/integer/kernels/vnni.hpp"
#include "runtime/devices/cpu/kernels/neon.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {

/// What load_levels() subtracts from the bytes of QuadDot's inputs.
inline constexpr int quad_input_offset = OCELLUS_NEON ? 128 : 0;

/// The signed field of `Bits` bits that starts at bit `First` of each lane.
template <int First, int Bits>
HWY_INLINE Sums signed_field(Sums words) {
  return hn::ShiftRight<32 - Bits>(hn::ShiftLeft<32 - Bits - First>(words));
}

struct PairDot {
  HWY_INLINE static void add(Sums& sum, Sums inputs, Sums weights) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    // GCC would form all the products first, and spill the sums.
    auto raw = sum.raw;
    decltype(raw) products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(raw), "=&v"(products)
        : "v"(inputs.raw), "v"(weights.raw));
    sum.raw = raw;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    sum.raw = _mm_add_epi32(sum.raw, _mm_madd_epi16(inputs.raw, weights.raw));
    asm("" : "+x"(sum.raw));
#else
    sum = sum + signed_field<0, 16>(inputs) * signed_field<0, 16>(weights) +
          signed_field<16, 16>(inputs) * signed_field<16, 16>(weights);
#endif
  }

#if HWY_TARGET == HWY_AVX2
  /// Two at once. With both multiplications first, Zen 3 spreads the work over its pipes 7% better.
  HWY_INLINE static void add_two(Sums (&sums)[2], Sums inputs, const Sums (&weights)[2]) {
    auto first = sums[0].raw;
    auto second = sums[1].raw;
    auto raw = inputs.raw;
    decltype(raw) products;
    asm("vpmaddwd %4, %2, %3\n\tvpmaddwd %5, %2, %2\n\tvpaddd %3, %0, %0\n\tvpaddd %2, %1, %1"
        : "+x"(first), "+x"(second), "+&x"(raw), "=&x"(products)
        : "x"(weights[0].raw), "x"(weights[1].raw));
    sums[0].raw = first;
    sums[1].raw = second;
  }
#endif
};

#if OCELLUS_NEON

/// For processors without dot products. Two products of bytes can overflow 16 bits, so each is widened alone.
struct QuadDot {
  /// Its intermediate values leave no registers for tiles of six rows.
  static constexpr bool needs_short_tiles = true;

  /// Moves each lane's first two bytes to the vector's lower half, and its last two to the upper one.
  HWY_INLINE static int8x16_t split(Sums words) {
    const uint8x16_t order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return vqtbl1q_s8(vreinterpretq_s8_s32(words.raw), order);
  }

  HWY_INLINE static void add(Sums& sum, Sums inputs, Sums weights) {
    auto raw = vpadalq_s16(sum.raw, vmull_s8(vget_low_s8(split(inputs)), vget_low_s8(split(weights))));
    raw = vpadalq_s16(raw, vmull_high_s8(split(inputs), split(weights)));
    asm("" : "+w"(raw));  // GCC would form all the products first, and spill the sums.
    sum.raw = raw;
  }
};

/// Only for processors of which neon::has_dot_products() is true.
struct NeonDot {
  HWY_INLINE static void add(Sums& sum, Sums inputs, Sums weights) {
    // Taking one lane lets the compiler leave out the broadcast, which would occupy a vector unit.
    sum.raw = neon::add_dot_products(sum.raw, weights.raw, inputs.raw[0]);
  }
};

#else

struct QuadDot {
  HWY_INLINE static void add(Sums& sum, Sums inputs, Sums weights) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // Highway's VNNI target requires features that Cascade Lake and Zen 4 lack.
    auto raw = sum.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(inputs.raw), "v"(weights.raw));
    sum.raw = raw;
#elif HWY_TARGET == HWY_AVX2
    // Without the prefix, the assembler chooses AVX-512's encoding.
    auto raw = sum.raw;
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(raw) : "x"(inputs.raw), "x"(weights.raw));
    sum.raw = raw;
#else
    const Sums byte = hn::Set(SumLanes(), 0xff);
    sum = sum + hn::And(inputs, byte) * signed_field<0, 8>(weights) +
          hn::And(hn::ShiftRight<8>(inputs), byte) * signed_field<8, 8>(weights) +
          hn::And(hn::ShiftRight<16>(inputs), byte) * signed_field<16, 8>(weights) +
          hn::And(hn::ShiftRight<24>(inputs), byte) * signed_field<24, 8>(weights);
#endif
  }
};

#endif

inline DotProducts available_dot_products() {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  // No real processor is left with these targets. They take quads so that the tests run that layout anywhere.
  return {.pairs = true, .quads = true, .quad_speed = 3};
#elif HWY_ARCH_X86
  if (HWY_TARGET == HWY_AVX2) return {.pairs = true, .quads = has_avx_vnni(), .quad_speed = 2};
  return {.pairs = true, .quads = HWY_TARGET <= HWY_AVX3 && has_avx512_vnni(), .quad_speed = 3};
#elif OCELLUS_NEON
  // NEON multiplies pairs no faster than floats. These speeds are relative to pairs at x86's gain over f32.
  return {.quads = true, .quad_speed = neon::has_dot_products() ? 2.2 : 0.9};
#else
  return {};
#endif
}

}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
