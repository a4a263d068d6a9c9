#include "elements/support/diagnosis.hpp"

#include "elements/support/launch/launch.hpp"
#include "models/support/text.hpp"
#include "ocellus/runtime/image.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::string_view our_prefix = "ocellus";

std::string factory_name(GstObject* object) {
  GstElementFactory* factory =
      GST_IS_ELEMENT(object) ? gst_element_get_factory(GST_ELEMENT(object)) : nullptr;
  return factory != nullptr ? GST_OBJECT_NAME(factory) : "GStreamer";
}

/// Returns the source's media type, such as audio/x-wav, or "" if typefind did not find one.
std::string media_type(GstElement* source) {
  for (const Ref<GstElement>& element : elements_in(source)) {
    if (factory_name(GST_OBJECT(element.get())) != "typefind") continue;
    g_autoptr(GstCaps) caps = nullptr;
    g_object_get(element.get(), "caps", &caps, nullptr);
    if (caps != nullptr && gst_caps_get_size(caps) > 0)
      return gst_structure_get_name(gst_caps_get_structure(caps, 0));
  }
  return "";
}

/// Looks for oversized frames in the bin, which GStreamer reports only as a negotiation failure.
std::string describe_oversize_in(GstElement* bin) {
  std::string problem;
  const auto at_pad = [](GstElement* /*element*/, GstPad* pad, gpointer text) -> gboolean {
    auto& found = *static_cast<std::string*>(text);
    if (found.empty() && gst_pad_has_current_caps(pad)) found = describe_oversize(pad);
    return TRUE;
  };
  for (const Ref<GstElement>& element : elements_in(bin))
    gst_element_foreach_src_pad(element.get(), at_pad, &problem);
  return problem;
}

/// Returns the pad's current caps, or else the caps that it could have. The caller owns the reference.
GstCaps* possible_caps(GstPad* pad) {
  GstCaps* const current = gst_pad_get_current_caps(pad);
  return current != nullptr ? current : gst_pad_query_caps(pad, nullptr);
}

}  // namespace

std::string bus_error_text(GstMessage* bus_message) {
  g_autoptr(GError) error = nullptr;
  g_autofree char* debug = nullptr;
  (GST_MESSAGE_TYPE(bus_message) == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(
      bus_message, &error, &debug);
  // Third-party elements put the cause in the debug text, after a line that gives their source location.
  const std::vector<std::string> lines = split(trimmed(debug != nullptr ? debug : ""), '\n');
  return lines.size() < 2 ? error->message : message("{} ({})", error->message, lines[1]);
}

std::string describe_bus_error(GstMessage* bus_message) {
  const std::string element = factory_name(GST_MESSAGE_SRC(bus_message));
  return message("{}: {}", element.substr(element.starts_with(our_prefix) ? our_prefix.size() : 0),
                 bus_error_text(bus_message));
}

std::string describe_source_error(GstMessage* error, GstElement* source, std::string_view wanted) {
  if (std::string problem = describe_oversize_in(source); !problem.empty()) return problem;
  g_autoptr(GError) cause = nullptr;
  gst_message_parse_error(error, &cause, nullptr);
  const bool undecodable = g_error_matches(cause, GST_STREAM_ERROR, GST_STREAM_ERROR_TYPE_NOT_FOUND) ||
                           g_error_matches(cause, GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE) ||
                           g_error_matches(cause, GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND) ||
                           g_error_matches(cause, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN);
  // Our own checks post their errors on a bin, whose name would tell the user nothing, so it is left out.
  if (!undecodable)
    return GST_IS_PIPELINE(error->src) || factory_name(error->src) == "parsebin" ? bus_error_text(error)
                                                                                 : describe_bus_error(error);
  const std::string type = media_type(source);
  if (type.empty()) return message("expected {}, found data of no known type", wanted);
  return message("expected {0}, found {1} with no {0} that can be decoded", wanted, type);
}

std::string describe_oversize(GstPad* source_pad) {
  g_autoptr(GstCaps) caps = possible_caps(source_pad);
  int width = 0;
  int height = 0;
  if (gst_caps_get_size(caps) > 0) {
    gst_structure_get_int(gst_caps_get_structure(caps, 0), "width", &width);
    gst_structure_get_int(gst_caps_get_structure(caps, 0), "height", &height);
  }
  return describe_oversize(width, height);
}

std::string describe_oversize(int width, int height) {
  if (std::max(width, height) <= ImageView::max_side) return "";
  return message("frames of {}x{} are over the limit of {} pixels a side", width, height,
                 ImageView::max_side);
}

std::string describe_device_memory(GstPad* source_pad) {
  g_autoptr(GstCaps) caps = possible_caps(source_pad);
  std::string memory;
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    g_autofree char* features = gst_caps_features_to_string(gst_caps_get_features(caps, i));
    memory = features;
    if (!memory.starts_with("memory:") || memory.starts_with(GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY))
      return "";
  }
  if (memory.empty()) return "";
  return message(
      "expected frames that the CPU can map, found frames in {}: add the device's download element, such as "
      "gldownload, vapostproc, cudadownload or nvvideoconvert",
      memory);
}

std::string trial_launch(const std::string& fragment, bool has_input) {
  // Some elements, such as aspectratiocrop, do not link after a source whose caps are ANY.
  const char* const input = R"(fakesrc ! capsfilter caps="video/x-raw(ANY);audio/x-raw" ! )";
  return message("{}{} ! fakesink name=ocellus-end", has_input ? input : "", fragment);
}

void expect_usable_launch(const std::string& fragment, bool has_input) {
  const Ref<GstElement> trial = parse_launch(trial_launch(fragment, has_input));
  const Ref<GstPad> end(gst_element_get_static_pad(element_named(trial.get(), "ocellus-end").get(), "sink"));
  const Ref<GstPad> output(gst_pad_get_peer(end.get()));
  if (!output) return;
  for (const std::string& problem : {describe_device_memory(output.get()), describe_oversize(output.get())}) {
    if (!problem.empty()) throw Error(problem);
  }
}

}  // namespace ocellus
