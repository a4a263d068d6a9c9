// Types and helpers for all the vector kernels. This file is compiled once for each Highway target, hence the
// toggling include guard.
#if defined(OCELLUS_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OCELLUS_VECTOR_INL
#undef OCELLUS_VECTOR_INL
#else
#define OCELLUS_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

// Loops over registers must be unrolled for their arrays to stay out of memory. With a sanitizer's checks in
// each copy, that takes minutes to compile.
#if HWY_IS_ASAN || defined(__SANITIZE_THREAD__)
#define OCELLUS_UNROLL _Pragma("GCC unroll 1")
#else
#define OCELLUS_UNROLL _Pragma("GCC unroll 32")
#endif
// For lambdas, which GCC would otherwise leave as calls.
#define OCELLUS_INLINE __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr std::int64_t lanes = hn::MaxLanes(Floats());  ///< The floats in one SIMD vector.

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }

/// These limit `x`, and keep a NaN in it. On x86, min and max give their second operand if either is NaN.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
HWY_INLINE Vector at_least(Vector x, Vector limit) { return hn::Max(limit, x); }
HWY_INLINE Vector at_most(Vector x, Vector limit) { return hn::Min(limit, x); }
#else
HWY_INLINE Vector at_least(Vector x, Vector limit) { return hn::IfThenElse(hn::Lt(x, limit), limit, x); }
HWY_INLINE Vector at_most(Vector x, Vector limit) { return hn::IfThenElse(hn::Gt(x, limit), limit, x); }
#endif

/// Loads and stores whole vectors.
struct Whole {
  HWY_INLINE Vector load(const float* from) const { return hn::LoadU(Floats(), from); }
  HWY_INLINE void store(Vector values, float* to) const { hn::StoreU(values, Floats(), to); }
};

/// Loads and stores the first lanes, and touches no memory after them: another thread may be writing there.
class Partial {
 public:
  HWY_INLINE explicit Partial(std::int64_t count) : count_(static_cast<std::size_t>(count)) {}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  HWY_INLINE Vector load(const float* from) const {
    return hn::MaskedLoad(hn::FirstN(Floats(), count_), Floats(), from);
  }
#if HWY_TARGET == HWY_AVX2
  /// In halves, since AMD's masked store takes some 20 cycles.
  HWY_INLINE void store(Vector values, float* to) const {
    const hn::Full128<float> four;
    const hn::Full64<float> two;
    auto rest = hn::LowerHalf(four, values);
    if ((count_ & 4U) != 0) {
      hn::StoreU(rest, four, to);
      rest = hn::UpperHalf(four, values);
    }
    if ((count_ & 2U) != 0) {
      hn::StoreU(hn::LowerHalf(two, rest), two, to + (count_ & 4U));
      rest = hn::ConcatUpperUpper(four, rest, rest);
    }
    if ((count_ & 1U) != 0) to[count_ - 1] = hn::GetLane(rest);
  }
#else
  HWY_INLINE void store(Vector values, float* to) const {
    hn::BlendedStore(values, hn::FirstN(Floats(), count_), Floats(), to);
  }
#endif
#else
  HWY_NOINLINE Vector load(const float* from) const {
    float buffer[lanes] = {};
    std::memcpy(buffer, from, count_ * sizeof(float));
    return hn::LoadU(Floats(), buffer);
  }
  HWY_NOINLINE void store(Vector values, float* to) const {
    float buffer[lanes];
    hn::StoreU(values, Floats(), buffer);
    std::memcpy(to, buffer, count_ * sizeof(float));
  }
#endif

 private:
  std::size_t count_;
};

/// Calls `body(start, access)` for each vector of `count` elements, with a Whole or a Partial.
template <class Body>
HWY_INLINE void for_vectors(std::int64_t count, const Body& body) {
  std::int64_t start = 0;
  for (; start + lanes <= count; start += lanes) body(start, Whole());
  if (lanes > 1 && start < count) body(start, Partial(count - start));
}

/// Computes e^(x * sign) as mantissa * power, with a relative error of 3e-7. The exponent is clamped to the
/// range of normal floats.
struct Exponential {
  HWY_INLINE Exponential(Vector x, float sign) {
    // Adding 1.5 * 2^23 leaves the rounded value, here with the float's bias, in the low bits.
    const Vector magic = splat(0x1.8p23F + 127);
    const Vector log2e = splat(1.44269504F * sign);
    // The operands' order lets a NaN through on x86.
    const Vector clamped = hn::Max(splat(-87), hn::Min(splat(87), x));
    const Vector shifted = hn::MulAdd(clamped, log2e, magic);
    const Vector f = hn::MulSub(clamped, log2e, hn::Sub(shifted, magic));
    mantissa = hn::MulAdd(f, splat(1.32647273e-3F), splat(9.67151299e-3F));
    mantissa = hn::MulAdd(f, mantissa, splat(5.55073358e-2F));
    mantissa = hn::MulAdd(f, mantissa, splat(2.40222424e-1F));
    mantissa = hn::MulAdd(f, mantissa, splat(6.93147004e-1F));
    mantissa = hn::MulAdd(f, mantissa, splat(1));
    power = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<Floats>(), shifted)));
  }

  HWY_INLINE Vector value() const { return hn::Mul(mantissa, power); }
  HWY_INLINE Vector plus(float addend) const { return hn::MulAdd(mantissa, power, splat(addend)); }

  Vector mantissa;
  Vector power;
};

}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
