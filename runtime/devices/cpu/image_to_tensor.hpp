#pragma once

#include <functional>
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

/// Receives a part of one line of a tensor, as a plane for each channel. The planes are the tensor's width
/// apart.
using TakeLine = std::function<void(const PixelRect& line, const float* planes)>;
/// The same values, line by line from the top, whatever the format's layout.
void image_to_lines(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                    const TakeLine& take);

}  // namespace ocellus
