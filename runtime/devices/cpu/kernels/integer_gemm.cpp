#include "runtime/devices/cpu/kernels/integer_gemm.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/integer_gemm.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/gemm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

using Sums = hn::RebindToSigned<Floats>;
using Shorts = hn::Repartition<std::int16_t, Floats>;

void convert_to_levels(ConstRows in, float scale, float shift, Rows out, Extent extent) {
  if (in.pitch == extent.width && 2 * out.pitch == extent.width) extent = {1, extent.rows * extent.width};
  const hn::Rebind<std::int16_t, Floats> shorts;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const float* from = in.row(row);
    auto* to = reinterpret_cast<std::int16_t*>(out.row(row));
    for_vectors(extent.width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
      const Vector addend = splat(rounding_addend);
      const Vector rounded = hn::MulAdd(access.load(from + i), splat(scale), splat(shift)) + addend;
      const auto levels = hn::BitCast(Sums(), rounded) - hn::BitCast(Sums(), addend);
      hn::StoreU(hn::DemoteTo(shorts, levels), shorts, to + i);
    });
  }
}

#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

bool available() { return true; }

struct PairProduct {
  ConstRows terms;

  HWY_INLINE static Vector start(const float* /*bias*/) { return hn::Zero(Floats()); }

  HWY_INLINE static void add(Vector& sum, Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX2
    // GCC would form all the products first, and spill the sums.
    Vector pairs;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+x"(sum.raw), "=&x"(pairs.raw)
        : "x"(a.raw), "x"(b.raw));
#else
    auto unused = hn::Zero(Sums());
    sum = hn::BitCast(
        Floats(), hn::ReorderWidenMulAccumulate(Sums(), hn::BitCast(Shorts(), a), hn::BitCast(Shorts(), b),
                                                hn::BitCast(Sums(), sum), unused));
    asm("" : "+v"(sum.raw));
#endif
  }

  HWY_INLINE Vector finish(Vector sum, const float* bias, std::int64_t column) const {
    return hn::MulAdd(hn::ConvertTo(Floats(), hn::BitCast(Sums(), sum)), Whole().load(terms.row(0) + column),
                      Whole().load(terms.row(1) + column) + Whole().load(bias));
  }
};

void multiply(const GemmRows& left, const float* packed, ConstRows terms, std::int64_t columns,
              const Store& store) {
  multiply_with(PairProduct{terms}, left, packed, columns, store);
}

#else

bool available() { return false; }

void multiply(const GemmRows& /*left*/, const float* /*packed*/, ConstRows /*terms*/,
              std::int64_t /*columns*/, const Store& /*store*/) {
  HWY_ABORT("integer_gemm() was called although has_integer_gemm() is false");
}

#endif

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(available);
HWY_EXPORT(convert_to_levels);
HWY_EXPORT(multiply);

bool has_integer_gemm() { return HWY_DYNAMIC_DISPATCH(available)(); }

void to_levels(ConstRows in, float scale, float shift, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(convert_to_levels)(in, scale, shift, out, extent);
}

void integer_gemm(const GemmRows& left, const float* packed, ConstRows terms, std::int64_t columns,
                  const Store& store) {
  HWY_DYNAMIC_DISPATCH(multiply)(left, packed, terms, columns, store);
}

}  // namespace ocellus::cpu
#endif
