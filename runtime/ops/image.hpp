#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.
#include "runtime/core/image.hpp"

namespace ocellus {

/// The reference implementation that every image-to-tensor kernel must match. Each pixel of the source region
/// is converted to float RGB, using the nearest chroma sample. The region is resized bilinearly, with
/// half-pixel centres and its own edges repeated, or by the format's Filter, whose result is clamped to
/// 0..255. With antialiasing, values are rounded to whole levels where Pillow stores them: in RGB, after
/// filtering across, and after filtering down. Then the channel order, padding, mean and scale are applied.
void reference_image_to_tensor(const ImageView& image, const Placement& placement,
                               const ImageTensorFormat& format, float* tensor);

}  // namespace ocellus
