#pragma once

#include <gst/video/video.h>

#include "elements/support/refs.hpp"

namespace ocellus {

/// The width of a frame whose pixels are made square. The height stays, as in a player. A changed width is
/// even, which subsampled chroma needs. Throws if it is over the limit.
int square_width(int width, int height, double pixel_aspect);

/// Turns frames upright and makes their pixels square. A frame that needs neither is not touched.
class Upright {
 public:
  Upright() = default;
  Upright(const Upright&) = delete;
  Upright& operator=(const Upright&) = delete;
  ~Upright() { reset(); }

  /// Reads the orientation from a tag event, if it has one.
  void follow_tags(GstEvent* event);
  /// Replaces the buffer and its caps. Throws if the frame cannot be converted.
  void apply(Ref<GstBuffer>& buffer, Ref<GstCaps>& caps);
  /// Frees the converter.
  void reset();

 private:
  void configure(GstCaps* caps);

  GstVideoOrientationMethod orientation_ = GST_VIDEO_ORIENTATION_IDENTITY;
  /// The caps that `converter_` was made for.
  Ref<GstCaps> caps_;
  /// A bin that works in the caller's thread, or null if frames need no change.
  Ref<GstElement> converter_;
  Ref<GstPad> input_;
  Ref<GstPad> output_;
  Ref<GstBuffer> converted_;
};

}  // namespace ocellus
