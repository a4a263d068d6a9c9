// From an application's images to the views and buffers that the elements' code reads.
#pragma once

#include <gst/video/video.h>

#include <optional>
#include <vector>

#include "elements/support/refs.hpp"
#include "ocellus/detector.hpp"

namespace ocellus {

/// Returns nothing unless each row is a run of adjacent pixels. Throws if the image is invalid.
std::optional<ImageView> packed_view_of(const StridedImage& image);
/// Copies the pixels into `bytes`, and returns a view of those.
ImageView copy_packed(const StridedImage& image, std::vector<std::uint8_t>& bytes);

/// Returns a buffer that refers to the pixels, which must outlive it. `info` is their video_info_of(). Rows
/// that go from the bottom up are copied, because a GPU cannot upload them.
Ref<GstBuffer> buffer_for(const ImageView& image, const GstVideoInfo& info);

}  // namespace ocellus
