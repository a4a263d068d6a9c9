#pragma once

#include "ocellus/api.h"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// reference_image_to_tensor() in one vectorised pass. It writes all of one picture's tensor, padding
/// included. A placement outside the picture or the tensor is an error.
void image_to_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                     float* tensor);

}  // namespace ocellus
