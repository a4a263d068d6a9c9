#include "runtime/devices/cpu/kernels/conversions.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/conversions.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

using Words = hn::RebindToSigned<Floats>;
using WordVector = hn::Vec<Words>;

HWY_INLINE WordVector words(std::int32_t value) { return hn::Set(Words(), value); }
HWY_INLINE WordVector bits_of(Vector x) { return hn::BitCast(Words(), x); }
HWY_INLINE Vector floats_of(WordVector bits) { return hn::BitCast(Floats(), bits); }

constexpr std::int32_t float_infinity = 0x7f800000;

/// Rounds away the low `Dropped` bits. Halves go to the even neighbour.
template <int Dropped>
HWY_INLINE WordVector rounded(WordVector bits) {
  const WordVector odd = hn::And(hn::ShiftRight<Dropped>(bits), words(1));
  return hn::ShiftRight<Dropped>(bits + words((1 << (Dropped - 1)) - 1) + odd);
}

HWY_INLINE WordVector with_sign_of(Vector x, WordVector magnitude) {
  return hn::Or(magnitude, hn::And(hn::ShiftRight<16>(bits_of(x)), words(0x8000)));
}

HWY_INLINE WordVector to_bf16(Vector x) {
  const WordVector bits = bits_of(hn::Abs(x));
  const WordVector number = rounded<16>(hn::Min(bits, words(float_infinity)));
  return with_sign_of(x, hn::IfThenElse(hn::Gt(bits, words(float_infinity)), words(0x7fc0), number));
}

// Without an instruction for f16, Highway's own conversions truncate, and know no infinity.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
using Halves = hn::Rebind<hwy::float16_t, Floats>;
using HalfBits = hn::Rebind<std::uint16_t, Floats>;

HWY_INLINE Vector load_f16(const std::uint16_t* in) {
  return hn::PromoteTo(Floats(), hn::BitCast(Halves(), hn::LoadU(HalfBits(), in)));
}

HWY_INLINE void store_f16(Vector x, std::uint16_t* out) {
  hn::StoreU(hn::BitCast(HalfBits(), hn::DemoteTo(Halves(), x)), HalfBits(), out);
}
#else
/// The difference between the exponent biases of f32 and f16, in the place of an f32's exponent.
constexpr std::int32_t bias_difference = (127 - 15) << 23;

HWY_INLINE Vector load_f16(const std::uint16_t* in) {
  const WordVector bits = hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<std::uint16_t, Floats>(), in));
  const WordVector magnitude = hn::And(bits, words(0x7fff));
  WordVector wide = hn::ShiftLeft<13>(magnitude) + words(bias_difference);
  wide = hn::IfThenElse(hn::Gt(magnitude, words(0x7bff)), hn::Or(wide, words(float_infinity)), wide);
  const Vector subnormal = hn::ConvertTo(Floats(), magnitude) * splat(0x1p-24F);
  wide = hn::IfThenElse(hn::Lt(magnitude, words(0x400)), bits_of(subnormal), wide);
  return floats_of(hn::Or(wide, hn::ShiftLeft<16>(hn::And(bits, words(0x8000)))));
}

HWY_INLINE void store_f16(Vector x, std::uint16_t* out) {
  const WordVector bits = bits_of(hn::Abs(x));
  WordVector half = rounded<13>(hn::Min(bits, bits_of(splat(0x1p16F))) - words(bias_difference));
  // Adding 0.5 rounds a subnormal to a multiple of 2^-24, and leaves that multiple in the low bits.
  const WordVector subnormal = bits_of(hn::Abs(x) + splat(0.5F)) - bits_of(splat(0.5F));
  half = hn::IfThenElse(hn::Lt(bits, bits_of(splat(0x1p-14F))), subnormal, half);
  half = hn::IfThenElse(hn::Gt(bits, words(float_infinity)), words(0x7e00), half);
  const hn::Rebind<std::uint16_t, Floats> halves;
  hn::StoreU(hn::DemoteTo(halves, with_sign_of(x, half)), halves, out);
}
#endif

/// Calls `convert(from, to)` for each vector. The last elements pass through buffers of a whole vector.
template <class From, class To, class Convert>
HWY_INLINE void convert_vectors(const From* in, To* out, std::int64_t count, const Convert& convert) {
  std::int64_t done = 0;
  for (; done + lanes <= count; done += lanes) convert(in + done, out + done);
  From from[lanes] = {};
  To to[lanes];
  std::copy(in + done, in + count, from);
  convert(from, to);
  std::copy_n(to, count - done, out + done);
}

template <class T>
HWY_INLINE WordVector load_words(const T* in) {
  return hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<T, Floats>(), in));
}

template <class T>
HWY_INLINE void store_words(WordVector values, T* out) {
  hn::StoreU(hn::DemoteTo(hn::Rebind<T, Floats>(), values), hn::Rebind<T, Floats>(), out);
}

void widen_elements(ElementType type, const std::byte* in, float* out, std::int64_t count) {
  const auto* halves = reinterpret_cast<const std::uint16_t*>(in);
  if (type == ElementType::f16) {
    convert_vectors(halves, out, count, [](const std::uint16_t* from, float* to) OCELLUS_INLINE {
      Whole().store(load_f16(from), to);
    });
  } else if (type == ElementType::bf16) {
    convert_vectors(halves, out, count, [](const std::uint16_t* from, float* to) OCELLUS_INLINE {
      Whole().store(floats_of(hn::ShiftLeft<16>(load_words(from))), to);
    });
  } else {
    convert_vectors(reinterpret_cast<const std::uint8_t*>(in), out, count,
                    [](const std::uint8_t* from, float* to)
                        OCELLUS_INLINE { Whole().store(hn::ConvertTo(Floats(), load_words(from)), to); });
  }
}

void narrow_elements(ElementType type, const float* in, std::byte* out, std::int64_t count) {
  auto* halves = reinterpret_cast<std::uint16_t*>(out);
  if (type == ElementType::f16) {
    convert_vectors(in, halves, count, [](const float* from, std::uint16_t* to) OCELLUS_INLINE {
      store_f16(Whole().load(from), to);
    });
  } else if (type == ElementType::bf16) {
    convert_vectors(in, halves, count, [](const float* from, std::uint16_t* to) OCELLUS_INLINE {
      store_words(to_bf16(Whole().load(from)), to);
    });
  } else {
    convert_vectors(in, reinterpret_cast<std::uint8_t*>(out), count,
                    [](const float* from, std::uint8_t* to) OCELLUS_INLINE {
                      const Vector x = Whole().load(from);
                      const Vector inside = hn::IfThenElseZero(hn::Gt(x, splat(0)), at_most(x, splat(255)));
                      store_words(hn::ConvertTo(Words(), inside), to);
                    });
  }
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(widen_elements);
HWY_EXPORT(narrow_elements);

void widen(ElementType type, const std::byte* in, float* out, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(widen_elements)(type, in, out, count);
}

void narrow(ElementType type, const float* in, std::byte* out, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(narrow_elements)(type, in, out, count);
}

}  // namespace ocellus::cpu
#endif
