#include "runtime/devices/cpu/kernels/gemm.hpp"

#include <algorithm>

#include "runtime/devices/cpu/kernels/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/gemm.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/gemm-inl.hpp"
#include "runtime/devices/cpu/kernels/neon.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

struct FloatMultiplyAdd {
  HWY_INLINE static Vector start(const float* bias) { return Whole().load(bias); }
  HWY_INLINE static Vector finish(Vector sum, const float* /*bias*/, std::int64_t /*column*/) { return sum; }
  HWY_INLINE static void add(Vector& sum, Vector a, Vector b) {
#if OCELLUS_NEON
    // With the intrinsic, GCC moves some of the sums between registers on every step.
    auto raw = sum.raw;
    asm("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(raw) : "w"(b.raw), "w"(a.raw[0]));
    sum.raw = raw;
#else
    add_product(sum, a, b);
#endif
  }
};

void multiply(const GemmRows& left, const float* packed, std::int64_t columns, const Store& store) {
  multiply_with(FloatMultiplyAdd(), left, packed, columns, store);
}

VectorShape shape() { return {lanes, panel_vectors * lanes}; }

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(multiply);
HWY_EXPORT(shape);

VectorShape vector_shape() { return HWY_DYNAMIC_DISPATCH(shape)(); }

void gemm(const GemmRows& left, const float* packed, std::int64_t columns, const Store& store) {
  HWY_DYNAMIC_DISPATCH(multiply)(left, packed, columns, store);
}

void pack_panels(const StridedMatrix& matrix, float* packed) {
  const VectorShape vectors = vector_shape();
  for (std::int64_t first = 0; first < matrix.columns; first += vectors.panel_width) {
    const std::int64_t width = std::min(vectors.panel_width, matrix.columns - first);
    const std::int64_t padded = vectors.padded(width);
    const float* from = matrix.data + first * matrix.column_stride;
    const Rows panel{packed, padded};
    packed += matrix.rows * padded;
    if (width < padded) fill(panel.data, matrix.rows * padded, 0);
    if (matrix.column_stride == 1) {
      copy_rows({from, matrix.row_stride}, panel, {matrix.rows, width});
    } else if (matrix.row_stride == 1) {
      transpose({from, matrix.column_stride}, panel, {width, matrix.rows});
    } else {
      for (std::int64_t row = 0; row < matrix.rows; ++row, from += matrix.row_stride) {
        for (std::int64_t i = 0; i < width; ++i) panel.row(row)[i] = from[i * matrix.column_stride];
      }
    }
  }
}

}  // namespace ocellus::cpu
#endif
