// How images, audio and recurrent state are fed to a model.
#pragma once

#include <cstdint>
#include <string>

#include "ocellus/runtime/model.hpp"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// How pictures go into a model: as f32 {N,C,H,W} or {N,H,W,C}, and clips with an axis T after N.
struct ImageInput {
  /// A side of 0 is free, and follows each region.
  ImageTensorFormat format;
  Fit fit = Fit::stretch;
  Align align = Align::center;
  /// Free sides are multiples of this.
  int multiple = 1;
  /// Larger regions are scaled down, so that no free side passes this.
  int max_side = 1280;
  /// How many frames make a clip, oldest first; 0 for a model that takes single pictures.
  int frames = 0;
  /// The share of an object's size that the model wants to see beyond each of its edges.
  float margin = 0;

  struct Plan {
    ImageTensorFormat format;
    Placement placement;
    /// Of the input tensor, for a batch of one.
    Shape shape;
  };
  /// The arguments of image_to_tensor() for a region of a frame.
  Plan plan(const PixelRect& region) const;
};

/// How sound goes into a model: as f32 {N, context + window}, mono, from -1 to 1.
struct AudioInput {
  int rate = 0;
  /// The new samples of each step.
  int window = 0;
  /// How many samples before them are given again; zeros at first.
  int context = 0;
};

/// An output that is fed to an input at the next step. It starts as zeros, and a free size as 1.
struct StatePair {
  std::string input;
  std::string output;
  std::int64_t batch_axis = 0;
};

}  // namespace ocellus
