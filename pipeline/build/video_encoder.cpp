#include "pipeline/build/video_encoder.hpp"

#include "elements/support/placeholders.hpp"
#include "elements/support/refs.hpp"

namespace ocellus::pipeline {
namespace {

/// Drops later caps events. Even a new frame rate would restart the encoder, and players need only the
/// timestamps.
GstPadProbeReturn drop_caps(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
  return GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_CAPS ? GST_PAD_PROBE_DROP
                                                                          : GST_PAD_PROBE_OK;
}

}  // namespace

std::string segment_pattern(const std::filesystem::path& video) {
  return substitute(std::filesystem::path(video).replace_extension(), "%", "%%") + "-%05d" +
         video.extension().string();
}

std::set<std::filesystem::path> video_folders(const Source& source) {
  std::set<std::filesystem::path> folders;
  for (const Output& output : source.outputs) {
    if (output.is_video() && output.path.has_parent_path()) folders.insert(output.path.parent_path());
  }
  return folders;
}

void fix_caps_at_first_frame(GstElement* filter) {
  const auto on_first = [](GstPad* pad, GstPadProbeInfo* /*info*/, gpointer element) {
    const Ref<GstCaps> first(gst_pad_get_current_caps(pad));
    const Ref<GstCaps> held(
        gst_caps_new_simple("video/x-raw", "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, nullptr));
    for (const char* field :
         {"format", "width", "height", "pixel-aspect-ratio", "colorimetry", "chroma-site"}) {
      if (const GValue* value = gst_structure_get_value(gst_caps_get_structure(first.get(), 0), field))
        gst_caps_set_value(held.get(), field, value);
    }
    g_object_set(element, "caps", held.get(), nullptr);
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drop_caps, nullptr, nullptr);
    return GST_PAD_PROBE_REMOVE;
  };
  const Ref<GstPad> pad(gst_element_get_static_pad(filter, "src"));
  gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, on_first, filter, nullptr);
}

}  // namespace ocellus::pipeline
