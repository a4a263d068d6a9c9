// image_to_tensor() for an image whose rows are not runs of adjacent bytes, such as a transposed array.
#pragma once

#include <cstddef>

#include "ocellus/api.h"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The bytes from one pixel to the next in a row, and from one of a pixel's channels to the next. Either may
/// be 0 or negative.
struct PixelStrides {
  std::ptrdiff_t pixel = 0;
  std::ptrdiff_t channel = 0;
};

/// `image` is grey or in a packed RGB order. The tensor is exactly that of a packed copy.
void image_to_tensor(const ImageView& image, const PixelStrides& strides, const Placement& placement,
                     const ImageTensorFormat& format, float* tensor);

}  // namespace ocellus
