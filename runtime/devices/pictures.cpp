#include "runtime/devices/pictures.hpp"

#include "runtime/devices/cpu/image_to_tensor.hpp"

namespace ocellus {

void Pictures::read(std::byte* target, std::size_t bytes) const {
  for (const PictureCut& cut : cuts) {
    image_to_tensor(cut.image, cut.placement, cut.format, reinterpret_cast<float*>(target));
    target += bytes / cuts.size();
  }
}

}  // namespace ocellus
