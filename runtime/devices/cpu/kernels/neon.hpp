// The instructions that Armv8.2 added to NEON. A Cortex-A76 has them, and a Cortex-A72 does not. They are
// written in assembly, so that the compiler still targets Armv8.0 and cannot use them anywhere else.
#pragma once

/// For #if: whether Highway is compiling for 64-bit NEON.
#define OCELLUS_NEON (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON)

#if defined(__aarch64__)

#include <arm_neon.h>
#include <sys/auxv.h>

#include <cstdint>

// The directive lasts beyond its statement, so it must not take away what the build has asked for.
#if defined(__ARM_FEATURE_DOTPROD) && defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
#define OCELLUS_ARMV8_2 ""
#else
#define OCELLUS_ARMV8_2 ".arch armv8.2-a+fp16+dotprod\n\t"
#endif

namespace ocellus::cpu::neon {

inline bool has_half_arithmetic() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0; }

inline bool has_dot_products() {
  static const bool has = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  return has;
}

/// Adds to each sum the dot product of its four signed bytes of `weights` with the four in `values`.
[[gnu::always_inline]] inline int32x4_t add_dot_products(int32x4_t sums, int32x4_t weights,
                                                         std::int32_t values) {
  asm(OCELLUS_ARMV8_2 "sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(weights), "w"(values));
  return sums;
}

/// Returns sums + weights * one of the f16 values whose bits are in `values`.
template <int Lane, class Values>
[[gnu::always_inline]] inline uint16x8_t add_half_products(uint16x8_t sums, uint16x8_t weights,
                                                           Values values) {
  // This form of the instruction can name only the first 16 registers for its element.
  asm(OCELLUS_ARMV8_2 "fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sums) : "w"(weights), "x"(values), "i"(Lane));
  return sums;
}

[[gnu::always_inline]] inline uint16x8_t add_halves(uint16x8_t a, uint16x8_t b) {
  uint16x8_t sums;
  asm(OCELLUS_ARMV8_2 "fadd %0.8h, %1.8h, %2.8h" : "=w"(sums) : "w"(a), "w"(b));
  return sums;
}

}  // namespace ocellus::cpu::neon

#endif
