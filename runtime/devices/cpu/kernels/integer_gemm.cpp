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

template <class Level>
void convert_to(ConstRows in, float scale, float shift, Rows out, Extent extent) {
  constexpr std::int64_t in_word = sizeof(float) / sizeof(Level);
  if (in.pitch == extent.width && in_word * out.pitch == extent.width)
    extent = {1, extent.rows * extent.width};
  const hn::Rebind<Level, Floats> narrow;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    const float* from = in.row(row);
    auto* to = reinterpret_cast<Level*>(out.row(row));
    for_vectors(extent.width, [&](std::int64_t i, auto access) OCELLUS_INLINE {
      const Vector addend = splat(rounding_addend);
      const Vector rounded = hn::MulAdd(access.load(from + i), splat(scale), splat(shift)) + addend;
      const auto levels = hn::BitCast(Sums(), rounded) - hn::BitCast(Sums(), addend);
      hn::StoreU(hn::DemoteTo(narrow, levels), narrow, to + i);
    });
  }
}

void convert_to_levels(LevelPacking packing, ConstRows in, float scale, float shift, Rows out,
                       Extent extent) {
  (packing == LevelPacking::quads ? convert_to<std::uint8_t> : convert_to<std::int16_t>)(in, scale, shift,
                                                                                         out, extent);
}

#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

bool available(LevelPacking packing) {
  return packing == LevelPacking::pairs || (HWY_TARGET <= HWY_AVX3 && __builtin_cpu_supports("avx512vnni"));
}

struct PairMultiplyAdd {
  ConstRows terms;  ///< Row 0 has each column's scale, and row 1 its offset.

  HWY_INLINE static Vector start(const float* /*bias*/) { return hn::Zero(Floats()); }

  HWY_INLINE static void add(Vector& sum, Vector a, Vector b) {
#if HWY_TARGET <= HWY_AVX2
    // GCC would form all the products first, and spill the sums.
    Vector pairs;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(pairs.raw)
        : "v"(a.raw), "v"(b.raw));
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

#if HWY_TARGET <= HWY_AVX3
/// Uses inline assembly, because Highway's VNNI target requires features that Cascade Lake and Zen 4 lack.
struct QuadMultiplyAdd : PairMultiplyAdd {
  HWY_INLINE static void add(Vector& sum, Vector a, Vector b) {
    auto raw = sum.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(a.raw), "v"(b.raw));
    sum.raw = raw;
  }
};
#endif

void multiply([[maybe_unused]] LevelPacking packing, const GemmRows& left, const float* packed,
              ConstRows terms, std::int64_t columns, const Store& store) {
#if HWY_TARGET <= HWY_AVX3
  if (packing == LevelPacking::quads)
    return multiply_with(QuadMultiplyAdd{{terms}}, left, packed, columns, store);
#endif
  multiply_with(PairMultiplyAdd{terms}, left, packed, columns, store);
}

#else

bool available(LevelPacking /*packing*/) { return false; }

void multiply(LevelPacking /*packing*/, const GemmRows& /*left*/, const float* /*packed*/,
              ConstRows /*terms*/, std::int64_t /*columns*/, const Store& /*store*/) {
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

bool has_integer_gemm(LevelPacking packing) { return HWY_DYNAMIC_DISPATCH(available)(packing); }

void to_levels(LevelPacking packing, ConstRows in, float scale, float shift, Rows out, Extent extent) {
  HWY_DYNAMIC_DISPATCH(convert_to_levels)(packing, in, scale, shift, out, extent);
}

void integer_gemm(LevelPacking packing, const GemmRows& left, const float* packed, ConstRows terms,
                  std::int64_t columns, const Store& store) {
  HWY_DYNAMIC_DISPATCH(multiply)(packing, left, packed, terms, columns, store);
}

}  // namespace ocellus::cpu
#endif
