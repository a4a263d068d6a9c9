#include "elements/support/video/mapped_frame.hpp"

#include <algorithm>
#include <cstring>

#include "elements/support/video/pixel_formats.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

PixelFormat pixel_format(const GstVideoInfo& info) {
  for (const MappableFormat& format : mappable_formats) {
    if (format.video == GST_VIDEO_INFO_FORMAT(&info)) return format.pixels;
  }
  unsupported("frames in the format {} cannot be read; convert them with videoconvert",
              GST_VIDEO_INFO_NAME(&info));
}

ColorMatrix color_matrix(const GstVideoInfo& info) {
  switch (info.colorimetry.matrix) {
    case GST_VIDEO_COLOR_MATRIX_BT709:
    case GST_VIDEO_COLOR_MATRIX_SMPTE240M: return ColorMatrix::bt709;
    case GST_VIDEO_COLOR_MATRIX_BT2020: return ColorMatrix::bt2020;
    default: return ColorMatrix::bt601;
  }
}

/// Returns the visible rectangle of the buffer, which a crop meta may reduce.
PixelRect visible_part(GstBuffer* buffer, const GstVideoInfo& info) {
  PixelRect part{0, 0, info.width, info.height};
  if (const GstVideoCropMeta* const crop = gst_buffer_get_video_crop_meta(buffer)) {
    // Some producers put the cropped size into the caps, and others the full size.
    part = {static_cast<int>(crop->x), static_cast<int>(crop->y), static_cast<int>(crop->width),
            static_cast<int>(crop->height)};
  }
  const GstVideoMeta* const layout = gst_buffer_get_video_meta(buffer);
  const std::int64_t width = layout != nullptr ? static_cast<int>(layout->width) : info.width;
  const std::int64_t height = layout != nullptr ? static_cast<int>(layout->height) : info.height;
  check(std::min(part.x, part.y) >= 0 && std::min(part.width, part.height) > 0 &&
            part.width <= width - part.x && part.height <= height - part.y,
        "a frame is cropped to {}x{} at ({}, {}), which is not inside its {}x{} pixels", part.width,
        part.height, part.x, part.y, width, height);
  // Two pixels of YUY2 share four bytes, and a row must start with the first of them.
  if (GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_YUY2) part.x &= ~1;
  return part;
}

}  // namespace

std::string mappable_caps() {
  std::string names;
  for (const MappableFormat& format : mappable_formats) {
    names += message("{}{}", names.empty() ? "" : ", ", gst_video_format_to_string(format.video));
  }
  return message("video/x-raw, format={{ {0} }}, width=[1, {1}], height=[1, {1}]", names,
                 ImageView::max_side);
}

void expect_frame_size(int width, int height) {
  check(std::min(width, height) > 0 && std::max(width, height) <= ImageView::max_side,
        "expected a frame of from 1 to {} pixels a side, found {}x{}", ImageView::max_side, width, height);
}

void expect_valid_image(const ImageView& pixels) {
  const GstVideoInfo info = video_info_of(pixels);
  for (std::size_t i = 0; i < GST_VIDEO_INFO_N_PLANES(&info); ++i) {
    const auto [data, stride] = pixels.planes.at(i);
    check(data != nullptr, "plane {} of a frame in the format {} is null", i, GST_VIDEO_INFO_NAME(&info));
    check(std::abs(stride) >= row_bytes_of(info, i),
          "expected a stride of at least {} bytes in plane {}, found {}", row_bytes_of(info, i), i, stride);
  }
}

Ref<GstSample> copy_to_sample(const ImageView& pixels, GstClockTime timestamp) {
  expect_valid_image(pixels);
  const GstVideoInfo info = video_info_of(pixels);
  const Ref<GstBuffer> buffer(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  buffer->pts = timestamp;
  const MappedFrame copy(buffer.get(), info, GST_MAP_READWRITE);
  for (std::size_t i = 0; i < GST_VIDEO_INFO_N_PLANES(&info); ++i) {
    const auto [data, stride] = pixels.planes.at(i);
    const int row_bytes = row_bytes_of(info, i);
    for (int row = 0; row < GST_VIDEO_INFO_COMP_HEIGHT(&info, i); ++row) {
      std::memcpy(copy.writable_plane(i) + row * copy.view().planes.at(i).stride, data + row * stride,
                  row_bytes);
    }
  }
  return Ref<GstSample>(
      gst_sample_new(buffer.get(), Ref<GstCaps>(gst_video_info_to_caps(&info)).get(), nullptr, nullptr));
}

MappedFrame::MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access) {
  const PixelRect part = visible_part(buffer, info);
  view_ = {.format = pixel_format(info),
           .width = part.width,
           .height = part.height,
           .matrix = color_matrix(info),
           .range = info.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 ? ColorRange::full
                                                                          : ColorRange::limited};
  // NO_REF keeps the buffer writable while it is mapped, so that results can still be added.
  const auto flags = static_cast<GstMapFlags>(access | static_cast<int>(GST_VIDEO_FRAME_MAP_FLAG_NO_REF));
  if (gst_video_frame_map(&frame_, &info, buffer, flags) == FALSE)
    fail_as(
        ErrorKind::format,
        "a {}x{} {} frame of {} bytes cannot be mapped: it is too short, or in memory that the CPU cannot "
        "reach",
        info.width, info.height, GST_VIDEO_INFO_NAME(&info), gst_buffer_get_size(buffer));

  // Iterating by component puts YV12's planes into I420's order.
  const GstVideoFormatInfo* const format = info.finfo;
  for (std::size_t component = 0; component < format->n_planes; ++component) {
    const auto plane = format->plane[component];
    const std::ptrdiff_t stride = frame_.info.stride[plane];
    const std::ptrdiff_t column = part.x >> format->w_sub[component];
    planes_.at(component) = static_cast<std::uint8_t*>(frame_.data[plane]) +
                            (part.y >> format->h_sub[component]) * stride +
                            column * format->pixel_stride[component];
    view_.planes.at(component) = {planes_.at(component), stride};
  }
}

MappedFrame::~MappedFrame() { gst_video_frame_unmap(&frame_); }

}  // namespace ocellus
