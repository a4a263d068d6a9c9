#include "elements/support/video/pixel_formats.hpp"

#include <algorithm>

#include "elements/support/video/mapped_frame.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

GstVideoInfo video_info_of(const ImageView& pixels) {
  constexpr std::array colorimetries{GST_VIDEO_COLORIMETRY_BT601, GST_VIDEO_COLORIMETRY_BT709,
                                     GST_VIDEO_COLORIMETRY_BT2020};
  const auto format = std::ranges::find(mappable_formats, pixels.format, &MappableFormat::pixels);
  check(format != mappable_formats.end(), "there is no pixel format {}", static_cast<int>(pixels.format));
  expect_frame_size(pixels.width, pixels.height);
  GstVideoInfo info;
  gst_video_info_set_format(&info, format->video, pixels.width, pixels.height);
  if (GST_VIDEO_INFO_IS_YUV(&info)) {
    gst_video_colorimetry_from_string(&info.colorimetry,
                                      colorimetries.at(static_cast<std::size_t>(pixels.matrix)));
    if (pixels.range == ColorRange::full) info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  }
  return info;
}

/// In these formats, plane N starts with component N or is the only one.
int row_bytes_of(const GstVideoInfo& info, std::size_t plane) {
  const int columns = GST_VIDEO_INFO_COMP_WIDTH(&info, plane);
  return (GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_YUY2 ? GST_ROUND_UP_2(columns) : columns) *
         GST_VIDEO_INFO_COMP_PSTRIDE(&info, plane);
}

}  // namespace ocellus
