// What GStreamer's elements do to the picture, read from their properties and their caps.
#pragma once

#include <gst/video/video.h>

#include <optional>

#include "elements/meta/geometry.hpp"

namespace ocellus {

enum class ElementKind : std::uint8_t {
  ocellus,
  /// Passes buffers on with their metas, as queues and bins do.
  carrier,
  /// Encodes, packs or unpacks frames. It moves no pixels, but may drop metas.
  codec,
  /// Leaves every pixel in its place, but may make new buffers.
  filter,
  /// These three make one output buffer from each input buffer, in the same thread.
  cropper,
  flipper,
  scaler,
  unknown,
};

ElementKind kind_of(GstElement* element);
/// True for a decoder, a demuxer or a depayloader.
bool unpacks(GstElement* element);

/// Returns what the element does between these formats, or nothing if that is not known. `tagged` is the
/// orientation in the stream's tags.
std::optional<Transform> transform_of(GstElement* element, ElementKind kind, const GstVideoInfo& in,
                                      const GstVideoInfo& out, GstVideoOrientationMethod tagged);

/// The name of the element's factory, or of its type if it has none.
std::string kind_name(GstElement* element);

}  // namespace ocellus
