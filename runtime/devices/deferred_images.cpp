#include "runtime/devices/deferred_images.hpp"

#include "runtime/devices/cpu/image_to_tensor.hpp"

namespace ocellus {

void DeferredImages::read(std::byte* target, std::size_t bytes) const {
  for (const ImageRegion& cut : regions) {
    image_to_tensor(cut.image, cut.placement, cut.format, reinterpret_cast<float*>(target));
    target += bytes / regions.size();
  }
}

}  // namespace ocellus
