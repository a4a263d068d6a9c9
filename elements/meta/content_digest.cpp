#include "elements/meta/content_digest.hpp"

#include <gst/video/video.h>

#include <algorithm>

#include "runtime/core/check.hpp"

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

void ContentDigest::add_packet(GstBuffer* packet, const GstCaps* caps, std::size_t start) {
  if (start >= gst_buffer_get_size(packet)) return;
  const GstStructure* const type = gst_caps_get_structure(caps, 0);
  GstMapInfo map;
  if (gst_structure_has_name(type, "video/x-raw") ||
      g_str_has_prefix(gst_structure_get_name(type), "audio/") || !gst_buffer_map(packet, &map, GST_MAP_READ))
    return;
  const std::scoped_lock lock(mutex_);
  // A truncated file may end within a packet, so one counts only when the next comes. The first cannot wait,
  // as it may be the only one.
  if (++packets_ > 2) end_unit();
  hash_.add(map.data + start, map.size - start);
  if (packets_ == 1) end_unit();
  gst_buffer_unmap(packet, &map);
}

void ContentDigest::add_frame(GstBuffer* frame, const GstCaps* caps) {
  const std::scoped_lock lock(mutex_);
  if (packets_ > 0) return;
  const bool is_picture = gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") != FALSE;
  is_picture ? add_picture(frame, caps) : add_samples(frame);
}

void ContentDigest::add_picture(GstBuffer* picture, const GstCaps* caps) {
  constexpr int max_rows = 32;
  GstVideoInfo layout;
  GstVideoFrame frame;
  // A tiled picture has no rows, and a row's padding may hold anything.
  if (!gst_video_info_from_caps(&layout, caps) || GST_VIDEO_FORMAT_INFO_IS_TILED(layout.finfo) ||
      !gst_video_frame_map(&frame, &layout, picture, GST_MAP_READ))
    return;
  const std::ptrdiff_t stride = frame.info.stride[0];
  const std::ptrdiff_t width =
      std::ptrdiff_t{layout.width} * std::max(GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, 0), 1);
  // Other rows are sampled each time, so that a small object that moves cannot stay between them.
  const int step = (layout.height / max_rows) + 1;
  for (auto row = static_cast<int>(units_ % step); row < layout.height; row += step) {
    hash_.add(static_cast<const char*>(frame.data[0]) + (row * stride),
              static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(stride, 0, width)));
  }
  gst_video_frame_unmap(&frame);
  end_unit();
}

void ContentDigest::add_samples(GstBuffer* samples) {
  // The size of a buffer of sound depends on how the data arrives.
  constexpr std::size_t unit_size = 8192;
  GstMapInfo map;
  if (!gst_buffer_map(samples, &map, GST_MAP_READ)) return;
  for (std::size_t done = 0; done < map.size;) {
    const std::size_t size = std::min(map.size - done, unit_size - bytes_in_unit_);
    hash_.add(map.data + done, size);
    done += size;
    bytes_in_unit_ = (bytes_in_unit_ + size) % unit_size;
    if (bytes_in_unit_ == 0) end_unit();
  }
  gst_buffer_unmap(samples, &map);
}

void ContentDigest::end_unit() {
  if (++units_ < next_unit_) return;
  next_unit_ += std::max<std::int64_t>(units_ / 32, 1);
  text_ += message("{:010x}", (hash_.value() ^ (hash_.value() >> 24U)) & 0xffffffffffU);
  caps_.reset(gst_caps_copy(content_digest_caps()));
  gst_caps_set_simple(caps_.get(), "digest", G_TYPE_STRING, text_.c_str(), nullptr);
}

void ContentDigest::stamp(GstBuffer* writable_buffer) const {
  const std::scoped_lock lock(mutex_);
  // This meta follows the frame through any element, as its capture time does.
  if (caps_) gst_buffer_add_reference_timestamp_meta(writable_buffer, caps_.get(), 0, GST_CLOCK_TIME_NONE);
}

std::string content_digest_of(GstBuffer* buffer) {
  const GstReferenceTimestampMeta* const meta =
      gst_buffer_get_reference_timestamp_meta(buffer, content_digest_caps());
  const char* const text =
      meta != nullptr ? gst_structure_get_string(gst_caps_get_structure(meta->reference, 0), "digest")
                      : nullptr;
  return text != nullptr ? text : "";
}

}  // namespace ocellus
