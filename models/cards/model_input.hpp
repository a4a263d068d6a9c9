// How images, audio and recurrent state are fed to a model.
#pragma once

#include <cstdint>
#include <string>

#include "ocellus/results.hpp"
#include "ocellus/runtime/model.hpp"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// How images are fed to a model: as f32 {N,C,H,W} or {N,H,W,C}. Video clips have a time axis T after N.
struct ImageInput {
  /// A width or height of 0 is a dynamic dimension, which is chosen to suit each region.
  ImageTensorFormat format;
  Fit fit = Fit::stretch;
  Align align = Align::center;
  /// Dynamic dimensions are rounded up to a multiple of this.
  int multiple = 1;
  /// The limit for a dynamic width or height. Larger regions are scaled down.
  int max_side = 1280;
  /// If this is above 0, the region is fitted to the input's size divided by it, and the centre is cut out.
  double crop_fraction = 0;
  /// If this is above 0, the region's shorter side is scaled to it. A fixed input then takes the centre.
  int shortest_edge = 0;
  /// If these are above 0, a dynamic input is a letterbox of this size, less whole multiples of its padding.
  int untrimmed_width = 0;
  int untrimmed_height = 0;
  /// The number of frames in a clip, which are fed oldest first. It is 0 for a model that takes single
  /// images.
  int frames = 0;
  /// The context to add on each side of an object before cropping it, as a fraction of the object's size.
  float margin = 0;
  /// The pixels of padding on each side of the image, across and down.
  std::array<int, 2> border{};
  /// Where an object's keypoints should lie, as fractions of the tensor's size, or empty.
  std::vector<Point> align_points;

  struct Plan {
    ImageTensorFormat format;
    Placement placement;
    /// The shape of the input tensor, for a batch of one.
    Shape shape;
  };
  /// Computes the arguments of image_to_tensor() for a region of a frame.
  Plan plan(const PixelRect& region) const;
  /// The format for a camera's whole frame, for use before any frame is known.
  ImageTensorFormat typical_format() const { return plan({0, 0, 1280, 720}).format; }
};

/// How audio is fed to a model: as f32 {N, context + window}, mono, from -1 to 1.
struct AudioInput {
  int rate = 0;
  /// The number of new samples in each inference.
  int window = 0;
  /// The number of earlier samples that are repeated before the window. At first they are zeros.
  int context = 0;
};

/// An output that is fed back to an input at the next inference. The state starts as zeros, with size 1 for
/// each dynamic dimension.
struct StatePair {
  std::string input;
  std::string output;
  std::int64_t batch_axis = 0;
};

}  // namespace ocellus
