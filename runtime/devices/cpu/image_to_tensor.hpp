#pragma once

#include <span>

#include "ocellus/api.h"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Computes what reference_image_to_tensor() does, in one vectorised pass. It writes one image's whole
/// tensor, padding included. A placement outside the image or the tensor is an error.
void image_to_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                     float* tensor);
/// The same, but writes only these parts of the tensor, which must lie inside it.
void update_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                   std::span<const PixelRect> parts, float* tensor);

}  // namespace ocellus
