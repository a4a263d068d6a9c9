#include "runtime/devices/cpu/kernels/overlaps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/devices/cpu/kernels/overlaps.cpp"
#include <hwy/foreach_target.h>

#include "runtime/devices/cpu/kernels/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ocellus::cpu::HWY_NAMESPACE {
namespace {

bool find_overlap(const op::CornerBox& box, float area, std::span<const BoxBlock> others, float threshold) {
  static_assert(BoxBlock::capacity % lanes == 0);
  for (const BoxBlock& block : others) {
    for (std::size_t i = 0; i < BoxBlock::capacity; i += lanes) {
      const auto shared_length = [&](float from, float to, const auto& froms, const auto& tos)
                                     OCELLUS_INLINE {
                                       const Vector length = hn::Min(splat(to), Whole().load(&tos[i])) -
                                                             hn::Max(splat(from), Whole().load(&froms[i]));
                                       return hn::Max(length, splat(0));
                                     };
      const Vector product = shared_length(box.top, box.bottom, block.top, block.bottom) *
                             shared_length(box.left, box.right, block.left, block.right);
      // The maximum keeps the compiler from fusing the product into the subtraction, which would round
      // differently from the reference.
      const Vector shared = hn::Max(product, splat(0));
      const Vector iou = shared / (splat(area) + Whole().load(&block.area[i]) - shared);
      if (!hn::AllFalse(Floats(), hn::Gt(iou, splat(threshold)))) return true;
    }
  }
  return false;
}

}  // namespace
}  // namespace ocellus::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ocellus::cpu {

HWY_EXPORT(find_overlap);

bool overlaps_any(const op::CornerBox& box, std::span<const BoxBlock> others, float threshold) {
  return HWY_DYNAMIC_DISPATCH(find_overlap)(box, box.area(), others, threshold);
}

}  // namespace ocellus::cpu
#endif
