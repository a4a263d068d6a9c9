// The runtime's pixel formats, in GStreamer's terms.
#pragma once

#include <gst/video/video.h>

#include <array>

#include "ocellus/runtime/image.hpp"

namespace ocellus {

struct MappableFormat {
  GstVideoFormat video;
  PixelFormat pixels;
};

inline constexpr auto mappable_formats = std::to_array<MappableFormat>({
    {GST_VIDEO_FORMAT_I420, PixelFormat::i420},
    {GST_VIDEO_FORMAT_YV12, PixelFormat::i420},
    {GST_VIDEO_FORMAT_NV12, PixelFormat::nv12},
    {GST_VIDEO_FORMAT_YUY2, PixelFormat::yuy2},
    {GST_VIDEO_FORMAT_RGB, PixelFormat::rgb},
    {GST_VIDEO_FORMAT_BGR, PixelFormat::bgr},
    {GST_VIDEO_FORMAT_RGBx, PixelFormat::rgbx},
    {GST_VIDEO_FORMAT_RGBA, PixelFormat::rgbx},
    {GST_VIDEO_FORMAT_BGRx, PixelFormat::bgrx},
    {GST_VIDEO_FORMAT_BGRA, PixelFormat::bgrx},
    {GST_VIDEO_FORMAT_xRGB, PixelFormat::xrgb},
    {GST_VIDEO_FORMAT_ARGB, PixelFormat::xrgb},
    {GST_VIDEO_FORMAT_xBGR, PixelFormat::xbgr},
    {GST_VIDEO_FORMAT_ABGR, PixelFormat::xbgr},
    {GST_VIDEO_FORMAT_GRAY8, PixelFormat::gray8},
});

/// The image's format, size and colours, with GStreamer's default strides. Throws if any is invalid.
GstVideoInfo video_info_of(const ImageView& pixels);
/// The bytes that the pixels of one row take in that plane.
int row_bytes_of(const GstVideoInfo& info, std::size_t plane);

}  // namespace ocellus
