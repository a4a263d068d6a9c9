#include "runtime/devices/cpu/kernels/sampling.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/sampling.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

void gather_points(const float* plane, std::span<const PointTaps> taps, float* out, std::int64_t count) {
  const hn::RebindToSigned<Floats> words;
  for_vectors(count, [&](std::int64_t i, auto access) OCELLUS_INLINE {
    Vector sum = splat(0);
    for (const PointTaps& tap : taps) {
      const auto offsets = hn::LoadU(words, tap.offsets.data() + i);
      const Vector pixels = hn::GatherIndex(Floats(), plane, hn::Max(offsets, hn::Zero(words)));
      const auto outside = hn::RebindMask(Floats(), hn::Lt(offsets, hn::Zero(words)));
      sum = hn::MulAdd(hn::IfThenZeroElse(outside, pixels), Whole().load(tap.weights.data() + i), sum);
    }
    access.store(sum, out + i);
  });
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(gather_points);

void sample_points(const float* plane, std::span<const PointTaps> taps, float* out, std::int64_t count) {
  HWY_DYNAMIC_DISPATCH(gather_points)(plane, taps, out, count);
}

}  // namespace ocellus::cpu
#endif
