#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// Replaces the usual preprocessing from a u8 image input to an f32 tensor with one op::ImageToTensor: colour
/// conversion, crop, linear resize, pad, channel order, mean, scale and layout. Other steps stay as they are.
void fuse_image_to_tensor(const Model& model);

}  // namespace ocellus
