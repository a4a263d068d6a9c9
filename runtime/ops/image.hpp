#pragma once

#include "ocellus/runtime/op.hpp"
#include "runtime/core/image.hpp"

namespace ocellus {

/// What every image-to-tensor kernel computes. Each pixel of the source region becomes RGB in float, with the
/// nearest chroma sample; the region is resized bilinearly, on half-pixel centres and with its own edges
/// repeated; then come the channel order, the padding, the mean and the scale.
void reference_image_to_tensor(const ImageView& image, const Placement& placement,
                               const ImageTensorFormat& format, float* tensor);

}  // namespace ocellus
