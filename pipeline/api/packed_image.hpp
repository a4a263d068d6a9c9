#pragma once

#include <gst/video/video.h>

#include <span>

#include "elements/meta/geometry.hpp"

namespace ocellus::pipeline {

/// An image of three bytes a pixel, with no padding between its rows.
struct PackedImage {
  std::span<std::uint8_t> bytes;
  FrameSize size;
  PixelFormat format = PixelFormat::rgb;
};

/// Converts a frame of any raw format. `to_buffer` maps the image's pixels to the frame's, and those that it
/// maps outside the frame become black.
void write_packed_image(GstBuffer* buffer, const GstVideoInfo& info, const Transform& to_buffer,
                        const PackedImage& image);

}  // namespace ocellus::pipeline
