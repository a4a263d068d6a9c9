#include "elements/support/launch/h264_encoder.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/core/parallel.hpp"

namespace ocellus {
namespace {

bool is_installed(const char* element) {
  return Ref<GstElementFactory>(gst_element_factory_find(element)) != nullptr;
}

Chain x264(bool low_latency) {
  // With B-frames and uneven timestamps, MP4's edit list would hide the last frames.
  ElementSpec encoder{"x264enc",
                      {{"speed-preset", "veryfast"},
                       {"bframes", "0"},
                       {"pass", "qual"},
                       {"quantizer", "23"},
                       {"bitrate", "50000"}}};
  if (low_latency) {
    // Each camera has an encoder of its own. At 1080p, a thread takes 2 MB and sub-pixel motion search 13 MB.
    encoder.properties.insert({{"tune", "zerolatency"},
                               {"key-int-max", "25"},
                               {"threads", std::to_string(std::min(thread_budget(), 4))},
                               {"option-string", "subme=0"}});
  } else if (thread_budget() < static_cast<int>(g_get_num_processors())) {
    // x264 would count the machine's cores, whatever the cgroup's quota.
    encoder.properties.emplace("threads", std::to_string(thread_budget()));
  }
  return {encoder};
}

Chain openh264(bool low_latency) {
  ElementSpec encoder{"openh264enc", {{"rate-control", "off"}}};
  if (low_latency) encoder.properties.emplace("gop-size", "25");
  return {encoder, {"h264parse"}};
}

}  // namespace

void expect_h264_encoder() {
  check(is_installed("x264enc") || is_installed("openh264enc"),
        "encoding video needs GStreamer's x264enc or openh264enc, and found neither");
}

Chain h264_encoder_chain(bool low_latency, const std::string& filter) {
  expect_h264_encoder();
  // Every player supports 4:2:0, which needs an even width and height.
  Chain chain{
      {"videoconvertscale"},
      {"capsfilter", {{"caps", "video/x-raw,format=I420,width=[2,16384,2],height=[2,16384,2]"}}, filter}};
  return chain += is_installed("x264enc") ? x264(low_latency) : openh264(low_latency);
}

}  // namespace ocellus
