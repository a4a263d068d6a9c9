#include "elements/support/launch.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

bool is_installed(const char* element) {
  return Ref<GstElementFactory>(gst_element_factory_find(element)) != nullptr;
}

std::string h264_encoder(bool prompt) {
  if (is_installed("x264enc")) {
    // With B-frames and uneven timestamps, MP4's edit list would hide the last frames.
    return message("x264enc speed-preset=veryfast bframes=0 pass=qual quantizer=23 bitrate=50000{}",
                   prompt ? " tune=zerolatency key-int-max=25" : "");
  }
  check(is_installed("openh264enc"),
        "encoding video needs GStreamer's x264enc or openh264enc, and found neither");
  return message("openh264enc rate-control=off{} ! h264parse", prompt ? " gop-size=25" : "");
}

}  // namespace

Ref<GstElement> parse_launch(const std::string& line) {
  g_autoptr(GError) error = nullptr;
  GstElement* parsed = gst_parse_launch_full(line.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (parsed == nullptr) throw Error(error->message);
  return Ref<GstElement>(GST_ELEMENT(gst_object_ref_sink(parsed)));
}

Ref<GstElement> child_of(GstElement* bin, const std::string& name) {
  return Ref<GstElement>(gst_bin_get_by_name(GST_BIN(bin), name.c_str()));
}

std::string h264_line(bool prompt, const std::string& filter) {
  // Every player takes 4:2:0, which needs even sides.
  return message("videoconvertscale ! capsfilter name={} caps={} ! {}", filter,
                 "video/x-raw,format=I420,width=[2,16384,2],height=[2,16384,2]", h264_encoder(prompt));
}

}  // namespace ocellus
