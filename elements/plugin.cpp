// The GStreamer plugin's entry point, which registers every element.
#include <algorithm>

#include "elements/base/element.hpp"
#include "elements/support/logging.hpp"

namespace ocellus {

// Each is defined in its element's folder.
ElementClass alerts_element();
ElementClass audio_element();
ElementClass classify_element();
ElementClass clip_element();
ElementClass decode_element();
ElementClass detect_element();
ElementClass export_element();
ElementClass import_element();
ElementClass infer_element();
ElementClass overlay_element();
ElementClass preprocess_element();
ElementClass publish_element();
ElementClass record_element();
ElementClass redact_element();
ElementClass rtsp_element();
ElementClass select_element();
ElementClass snapshot_element();
ElementClass src_element();
ElementClass store_element();
ElementClass track_element();
ElementClass zones_element();

namespace {

gboolean register_elements(GstPlugin* plugin) {
  // The categories are created on first use, and `--gst-debug-help` should list them before that.
  Log::pipeline();
  Log::serving();
  const std::vector<ElementClass> elements{
      alerts_element(),     audio_element(),    classify_element(), clip_element(),   decode_element(),
      detect_element(),     export_element(),   import_element(),   infer_element(),  overlay_element(),
      preprocess_element(), publish_element(),  record_element(),   redact_element(), rtsp_element(),
      select_element(),     snapshot_element(), src_element(),      store_element(),  track_element(),
      zones_element(),
  };
  const auto add = [&](const ElementClass& element) { return register_element(plugin, element); };
  return static_cast<gboolean>(std::ranges::all_of(elements, add));
}

}  // namespace
}  // namespace ocellus

#define PACKAGE "ocellus"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, ocellus, "Neural networks on video and audio",
                  ocellus::register_elements, OCELLUS_VERSION, "Apache 2.0", "Ocellus", "Ocellus")
