#include "elements/support/video/still_image.hpp"

#include <gst/video/video.h>

#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

Ref<GstSample> converted_sample(const Ref<GstSample>& sample, const char* caps) {
  const Ref<GstCaps> wanted(gst_caps_from_string(caps));
  g_autoptr(GError) error = nullptr;
  Ref<GstSample> result(gst_video_convert_sample(sample.get(), wanted.get(), 60 * GST_SECOND, &error));
  if (!result) fail("a frame cannot be encoded: {}", error != nullptr ? error->message : "no reason given");
  return result;
}

}  // namespace

std::string encode_still_image(GstBuffer* frame, GstCaps* caps, const char* type) {
  // Viewers show a still image with square pixels, and jpegenc takes any YUV for full-range BT.601. So the
  // frame is first converted to RGB with square pixels.
  const Ref<GstSample> raw(gst_sample_new(frame, caps, nullptr, nullptr));
  const Ref<GstSample> image =
      converted_sample(converted_sample(raw, "video/x-raw,format=RGB,pixel-aspect-ratio=1/1"), type);
  GstBuffer* const buffer = gst_sample_get_buffer(image.get());
  std::string bytes(gst_buffer_get_size(buffer), '\0');
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace ocellus
