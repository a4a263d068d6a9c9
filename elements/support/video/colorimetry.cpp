#include "elements/support/video/colorimetry.hpp"

#include <gst/video/video.h>

namespace ocellus {

Ref<GstCaps> with_whole_colorimetry(GstCaps* caps) {
  const char* const text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
  GstVideoColorimetry stated;
  GstVideoInfo info;
  if (text == nullptr || !gst_video_colorimetry_from_string(&stated, text) ||
      stated.matrix != GST_VIDEO_COLOR_MATRIX_UNKNOWN || stated.range == GST_VIDEO_COLOR_RANGE_UNKNOWN ||
      !gst_video_info_from_caps(&info, caps) || !GST_VIDEO_INFO_IS_YUV(&info))
    return Ref<GstCaps>(gst_caps_ref(caps));

  info.colorimetry.range = stated.range;
  const Ref<gchar> whole(gst_video_colorimetry_to_string(&info.colorimetry));
  Ref<GstCaps> copy(gst_caps_copy(caps));
  gst_caps_set_simple(copy.get(), "colorimetry", G_TYPE_STRING, whole.get(), nullptr);
  return copy;
}

}  // namespace ocellus
