#include "elements/support/launch.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

bool is_installed(const char* element) {
  return Ref<GstElementFactory>(gst_element_factory_find(element)) != nullptr;
}

std::string h264_encoder(bool low_latency) {
  if (is_installed("x264enc")) {
    // With B-frames and uneven timestamps, MP4's edit list would hide the last frames.
    return message("x264enc speed-preset=veryfast bframes=0 pass=qual quantizer=23 bitrate=50000{}",
                   low_latency ? " tune=zerolatency key-int-max=25" : "");
  }
  expect_h264_encoder();
  return message("openh264enc rate-control=off{} ! h264parse", low_latency ? " gop-size=25" : "");
}

}  // namespace

Ref<GstElement> parse_launch(const std::string& line) {
  g_autoptr(GError) error = nullptr;
  GstElement* parsed = gst_parse_launch_full(line.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (parsed == nullptr) throw Error(error->message);
  return Ref<GstElement>(GST_ELEMENT(gst_object_ref_sink(parsed)));
}

Ref<GstElement> element_named(GstElement* bin, const std::string& name) {
  return Ref<GstElement>(gst_bin_get_by_name(GST_BIN(bin), name.c_str()));
}

std::vector<Ref<GstElement>> elements_in(GstElement* bin) {
  std::vector<Ref<GstElement>> elements;
  if (!GST_IS_BIN(bin)) return elements;
  const auto add = [](const GValue* element, gpointer list) {
    static_cast<decltype(elements)*>(list)->emplace_back(GST_ELEMENT(g_value_dup_object(element)));
  };
  g_autoptr(GstIterator) iterator = gst_bin_iterate_recurse(GST_BIN(bin));
  while (gst_iterator_foreach(iterator, add, &elements) == GST_ITERATOR_RESYNC) {
    elements.clear();
    gst_iterator_resync(iterator);
  }
  return elements;
}

void expect_h264_encoder() {
  check(is_installed("x264enc") || is_installed("openh264enc"),
        "encoding video needs GStreamer's x264enc or openh264enc, and found neither");
}

std::string h264_encoder_line(bool low_latency, const std::string& filter) {
  // Every player supports 4:2:0, which needs an even width and height.
  return message("videoconvertscale ! capsfilter name={} caps={} ! {}", filter,
                 "video/x-raw,format=I420,width=[2,16384,2],height=[2,16384,2]", h264_encoder(low_latency));
}

}  // namespace ocellus
