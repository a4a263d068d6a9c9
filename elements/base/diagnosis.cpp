#include "elements/base/diagnosis.hpp"

#include "models/text/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::string_view our_prefix = "ocellus";

std::string factory_name(GstObject* object) {
  GstElementFactory* factory =
      GST_IS_ELEMENT(object) ? gst_element_get_factory(GST_ELEMENT(object)) : nullptr;
  return factory != nullptr ? GST_OBJECT_NAME(factory) : "GStreamer";
}

/// As audio/x-wav; empty if the source's type was never found.
std::string media_type(GstElement* source) {
  g_autoptr(GstElement) finder = gst_bin_get_by_name(GST_BIN(source), "typefind");
  g_autoptr(GstCaps) caps = nullptr;
  if (finder != nullptr) g_object_get(finder, "caps", &caps, nullptr);
  return caps != nullptr && gst_caps_get_size(caps) > 0
             ? gst_structure_get_name(gst_caps_get_structure(caps, 0))
             : "";
}

}  // namespace

std::string complaint_text(GstMessage* complaint) {
  g_autoptr(GError) error = nullptr;
  g_autofree char* debug = nullptr;
  (GST_MESSAGE_TYPE(complaint) == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(
      complaint, &error, &debug);
  // Other people's elements keep the cause for the debug text, after a line about their own source code.
  const std::vector<std::string> lines = split(trimmed(debug != nullptr ? debug : ""), '\n');
  return lines.size() < 2 ? error->message : message("{} ({})", error->message, lines[1]);
}

std::string describe_complaint(GstMessage* complaint) {
  const std::string element = factory_name(GST_MESSAGE_SRC(complaint));
  return message("{}: {}", element.substr(element.starts_with(our_prefix) ? our_prefix.size() : 0),
                 complaint_text(complaint));
}

std::string describe_source_error(GstMessage* error, GstElement* source, std::string_view wanted) {
  g_autoptr(GError) cause = nullptr;
  gst_message_parse_error(error, &cause, nullptr);
  const bool undecodable = g_error_matches(cause, GST_STREAM_ERROR, GST_STREAM_ERROR_TYPE_NOT_FOUND) ||
                           g_error_matches(cause, GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE) ||
                           g_error_matches(cause, GST_STREAM_ERROR, GST_STREAM_ERROR_CODEC_NOT_FOUND) ||
                           g_error_matches(cause, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN);
  if (!undecodable) return describe_complaint(error);
  const std::string type = media_type(source);
  if (type.empty()) return message("expected {}, found data of no known type", wanted);
  return message("expected {0}, found {1} with no {0} that can be decoded", wanted, type);
}

std::string describe_device_memory(GstPad* source_pad) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(source_pad);
  if (caps == nullptr) caps = gst_pad_query_caps(source_pad, nullptr);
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

}  // namespace ocellus
