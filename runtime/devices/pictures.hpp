#pragma once

#include "runtime/core/image.hpp"
#include "runtime/core/remote.hpp"

namespace ocellus {

/// A part of a picture, and the tensor that is to be made of it.
struct PictureCut {
  ImageView image;
  Placement placement;
  ImageTensorFormat format;
  /// Keeps the pixels mapped. They are still the frame's, which moves on when its inference ends.
  std::shared_ptr<const void> owner;
};

/// The elements of an f32 input that is still pictures, one for each sample. Whichever device gets the input
/// makes the tensor, so a GPU is sent the pixels as the camera gave them.
struct Pictures final : Remote {
  void read(std::byte* target, std::size_t bytes) const override;
  bool is_borrowed() const override { return true; }

  std::vector<PictureCut> cuts;
};

}  // namespace ocellus
