#include "elements/meta/content_digest.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <span>

namespace ocellus {
namespace {

GstCaps* content_digest_caps() {
  static GstCaps* const caps = [] {
    GstCaps* const created = gst_caps_new_empty_simple("timestamp/x-ocellus-content");
    GST_MINI_OBJECT_FLAG_SET(created, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
    return created;
  }();
  return caps;
}

}  // namespace

void ContentDigest::stamp(GstBuffer* writable_buffer, const GstCaps* caps) {
  constexpr int max_rows = 32;
  GstVideoInfo layout;
  if (gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw")) {
    GstVideoFrame frame;
    if (!gst_video_info_from_caps(&layout, caps) ||
        !gst_video_frame_map(&frame, &layout, writable_buffer, GST_MAP_READ))
      return;
    // A row's padding may hold anything, and a tiled picture has no rows.
    const std::ptrdiff_t stride = frame.info.stride[0];
    const std::ptrdiff_t width =
        std::ptrdiff_t{layout.width} * std::max(GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, 0), 1);
    const bool is_tiled = GST_VIDEO_FORMAT_INFO_IS_TILED(layout.finfo);
    for (int row = 0; !is_tiled && row < layout.height; row += (layout.height / max_rows) + 1) {
      add(static_cast<const char*>(frame.data[0]) + (row * stride),
          static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(stride, 0, width)));
    }
    gst_video_frame_unmap(&frame);
    if (is_tiled) return;
  } else {
    GstMapInfo map;
    if (!gst_buffer_map(writable_buffer, &map, GST_MAP_READ)) return;
    add(map.data, map.size);
    gst_buffer_unmap(writable_buffer, &map);
  }
  // This meta follows the frame through any element, as its capture time does.
  gst_buffer_add_reference_timestamp_meta(writable_buffer, content_digest_caps(), hash_ >> 1U,
                                          GST_CLOCK_TIME_NONE);
}

void ContentDigest::add(const void* bytes, std::size_t size) {
  for (const std::uint8_t byte : std::span(static_cast<const std::uint8_t*>(bytes), size))
    hash_ = (hash_ ^ byte) * 0x100000001b3;
}

std::optional<std::int64_t> content_digest_of(GstBuffer* buffer) {
  const GstReferenceTimestampMeta* const meta =
      gst_buffer_get_reference_timestamp_meta(buffer, content_digest_caps());
  return meta != nullptr ? std::optional(static_cast<std::int64_t>(meta->timestamp)) : std::nullopt;
}

}  // namespace ocellus
