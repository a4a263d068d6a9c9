// Aligns an object's crop by its keypoints, as face recognisers expect.
#pragma once

#include <span>

#include "ocellus/results.hpp"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Rotates, scales and shifts the image in a tensor so that `keypoints`, which are in the frame's pixels,
/// come as near as they can to `reference`, which is in fractions of the tensor's size. Both have the same
/// length. What comes into view is padding.
void align_image(std::span<const Point> keypoints, std::span<const Point> reference,
                 const Placement& placement, const ImageTensorFormat& format, float* values);

}  // namespace ocellus
