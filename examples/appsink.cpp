// Pulls frames from an appsink, and counts the objects of each class.
//
//   appsink 'filesrc location=street.mp4 ! decodebin ! ocellusdetect model=motion'
#include <gst/app/gstappsink.h>

#include <cstdio>
#include <ocellus/meta.hpp>
#include <ocellus/pipeline.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw ocellus::Error("usage: appsink 'ELEMENTS THAT GIVE RESULTS'");
  ocellus::start_gstreamer();
  const std::string line = std::string(argv[1]) + " ! appsink name=sink sync=false max-buffers=2";
  g_autoptr(GError) error = nullptr;
  g_autoptr(GstElement) pipeline = gst_parse_launch(line.c_str(), &error);
  if (error != nullptr) throw ocellus::Error(error->message);
  g_autoptr(GstAppSink) sink = GST_APP_SINK(gst_bin_get_by_name(GST_BIN(pipeline), "sink"));

  std::map<std::string, int> counts;
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) failure = nullptr;
  while (!(failure = gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR)) &&
         !gst_app_sink_is_eos(sink)) {
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(sink, 100 * GST_MSECOND);
    if (sample == nullptr) continue;
    if (const ocellus::FrameResults* results = ocellus::find_results(gst_sample_get_buffer(sample))) {
      for (const ocellus::Object& object : results->objects) ++counts[object.label];
    }
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);

  for (const auto& [label, count] : counts) std::printf("%s: %d\n", label.c_str(), count);
  if (failure == nullptr) return 0;
  gst_message_parse_error(failure, &error, nullptr);
  throw ocellus::Error(error->message);
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
