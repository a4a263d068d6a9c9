/* Reads results from C, in a pad probe. GStreamer must find the plugin: see GST_PLUGIN_PATH.
 *
 *   results 'filesrc location=street.mp4 ! decodebin ! ocellusdetect model=motion ! ocellustrack'
 */
#include <inttypes.h>
#include <ocellus/results.h>
#include <stdio.h>

static GstPadProbeReturn print_objects(G_GNUC_UNUSED GstPad* pad, GstPadProbeInfo* info,
                                       G_GNUC_UNUSED gpointer data) {
  const OcellusResults* results = ocellus_find_results(GST_PAD_PROBE_INFO_BUFFER(info));
  const OcellusObject* object = NULL;
  for (size_t i = 0; (object = ocellus_results_object(results, i)) != NULL; ++i) {
    const OcellusBox box = ocellus_object_box(object);
    printf("frame %" PRId64 ": %s %" PRId64 " at %.0f,%.0f, %.0fx%.0f\n", ocellus_results_frame(results),
           ocellus_object_label(object), ocellus_object_track_id(object), box.x, box.y, box.width,
           box.height);
  }
  return GST_PAD_PROBE_OK;
}

static int fail(const char* problem) {
  fprintf(stderr, "%s\n", problem);
  return 1;
}

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  if (argc != 2) return fail("usage: results 'ELEMENTS THAT GIVE RESULTS'");
  g_autofree char* line = g_strconcat(argv[1], " ! fakesink name=sink", NULL);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline = gst_parse_launch(line, &error);
  if (error != NULL) return fail(error->message);

  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, print_objects, NULL, NULL);

  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                                         GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS) return 0;
  gst_message_parse_error(end, &error, NULL);
  return fail(error->message);
}
