#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// Replaces the usual steps from a u8 picture input to an f32 tensor with one op::ImageToTensor: colour,
/// crop, linear resize, pad, channel order, mean, scale and layout. What does not fit that op stays as it is.
void fuse_image_to_tensor(const Model& model);

}  // namespace ocellus
