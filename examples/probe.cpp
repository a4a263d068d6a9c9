// Changes results in a pad probe, before ocelluspublish prints them: it drops the objects in the upper half
// of the frame, and gives each of the others a "side" attribute, left or right.
//
//   probe 'filesrc location=street.mp4 ! decodebin ! ocellusdetect model=motion'
#include <cstdio>
#include <ocellus/meta.hpp>
#include <ocellus/pipeline.hpp>

namespace {

GstPadProbeReturn on_buffer(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*data*/) {
  // This copies no pixels.
  GstBuffer* buffer = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  info->data = buffer;

  ocellus::FrameResults& results = ocellus::edit_results(buffer);
  const ocellus::Point middle = ocellus::Box::of({0, 0, results.width, results.height}).center();
  std::erase_if(results.objects, [&](const ocellus::Object& each) { return each.box.center().y < middle.y; });
  for (ocellus::Object& object : results.objects) {
    ocellus::Attribute& side = object.description.attributes.emplace_back();
    side.name = "side";
    side.label = object.box.center().x < middle.x ? "left" : "right";
  }
  return GST_PAD_PROBE_OK;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw ocellus::Error("usage: probe 'ELEMENTS THAT GIVE RESULTS'");
  ocellus::start_gstreamer();
  const std::string line = std::string(argv[1]) + " ! ocelluspublish name=publish ! fakesink";
  g_autoptr(GError) error = nullptr;
  g_autoptr(GstElement) pipeline = gst_parse_launch(line.c_str(), &error);
  if (error != nullptr) throw ocellus::Error(error->message);

  g_autoptr(GstElement) publish = gst_bin_get_by_name(GST_BIN(pipeline), "publish");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(publish, "sink");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_buffer, nullptr, nullptr);

  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                                         GstMessageType(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS) return 0;
  gst_message_parse_error(end, &error, nullptr);
  throw ocellus::Error(error->message);
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
