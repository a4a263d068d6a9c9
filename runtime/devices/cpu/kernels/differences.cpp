#include "runtime/devices/cpu/kernels/differences.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/differences.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

static_assert(difference_row_multiple % lanes == 0);

HWY_INLINE Vector sum_pairs(const float* from) {
  Vector even;
  Vector odd;
  hn::LoadInterleaved2(Floats(), from, even, odd);
  return even + odd;
}

void halve(ConstRows in, Rows out, Extent extent) {
  for (std::int64_t y = 0; y < extent.rows; ++y) {
    for (std::int64_t x = 0; x < extent.width; x += lanes) {
      const Vector sum = sum_pairs(in.row(2 * y) + 2 * x) + sum_pairs(in.row(2 * y + 1) + 2 * x);
      Whole().store(sum * splat(0.25F), out.row(y) + x);
    }
  }
}

void compare(const float* a, const float* b, const Tolerance tolerance, float* excess, std::int64_t pixels) {
  for (std::int64_t i = 0; i < pixels; i += lanes) {
    Vector brightness = splat(0);
    Vector differences[3];
    OCELLUS_UNROLL for (int c = 0; c < 3; ++c) {
      const Vector one = Whole().load(a + c * pixels + i);
      const Vector other = Whole().load(b + c * pixels + i);
      brightness = hn::Max(brightness, hn::Max(one, other));
      differences[c] = hn::Abs(one - other);
    }
    const Vector allowed = hn::Min(brightness * splat(tolerance.slope), splat(tolerance.highest));
    Vector most = splat(0);
    OCELLUS_UNROLL for (int c = 0; c < 3; ++c) most =
        hn::Max(most, differences[c] - hn::Max(allowed, splat(tolerance.lowest[c])));
    Whole().store(most, excess + i);
  }
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(halve);
HWY_EXPORT(compare);

void halve_image(ConstRows in, Rows out, Extent extent) { HWY_DYNAMIC_DISPATCH(halve)(in, out, extent); }

void find_excess(const float* a, const float* b, const Tolerance& tolerance, float* excess,
                 std::int64_t pixels) {
  HWY_DYNAMIC_DISPATCH(compare)(a, b, tolerance, excess, pixels);
}

}  // namespace ocellus::cpu
#endif
