#include "elements/src/liveness.hpp"

#include <gst/base/gstbasesrc.h>

#include <algorithm>
#include <array>

#include "elements/support/launch/launch.hpp"
#include "models/support/text.hpp"

namespace ocellus {
namespace {

bool is_local(const char* uri) {
  // multifilesrc misspells its own scheme.
  constexpr std::array schemes{"file:",          "multifile:", "multifle:", "splitfile:", "splitmux:",
                               "imagesequence:", "fd:",        "appsrc:",   "data:"};
  return std::ranges::any_of(schemes, [&](std::string_view scheme) {
    return g_ascii_strncasecmp(uri, scheme.data(), scheme.size()) == 0;
  });
}

bool has_end(const StreamFacts& facts) {
  if (is_playlist(facts.container)) return facts.duration > 0;
  // Some cameras announce a huge length for an endless stream, in HTTP's header or in WAV's. A parser then
  // estimates a duration from it.
  constexpr std::int64_t placeholder_size = 999'999'999;
  if (facts.size > 0 && (facts.is_stored || facts.size < placeholder_size)) return true;
  const bool states_duration = facts.container == "video/quicktime" ||
                               facts.container == "video/x-matroska" ||
                               (facts.size <= 0 && facts.container != "audio/x-wav");
  return states_duration && facts.duration > 0;
}

/// Header names are not case sensitive. Returns the value in lower case, or "".
/// `exchange` is the structure of an `http-headers` message.
std::string response_header(const GstStructure* exchange, const char* wanted) {
  const GValue* const response = gst_structure_get_value(exchange, "response-headers");
  if (response == nullptr || !GST_VALUE_HOLDS_STRUCTURE(response)) return "";
  const GstStructure* const headers = gst_value_get_structure(response);
  for (int i = 0; i < gst_structure_n_fields(headers); ++i) {
    const char* const name = gst_structure_nth_field_name(headers, static_cast<guint>(i));
    if (g_ascii_strcasecmp(name, wanted) != 0) continue;
    const Ref<gchar> text(gst_value_serialize(gst_structure_get_value(headers, name)));
    return text ? lower_case(text.get()) : "";
  }
  return "";
}

}  // namespace

StreamKind classify(const StreamFacts& facts, const SourceSettings& settings) {
  if (facts.is_still) {
    const bool is_http = lower_case(settings.uri).starts_with("http");
    const bool is_polled = settings.poll_interval ? *settings.poll_interval > 0 : !facts.is_stored;
    return is_http && is_polled ? StreamKind::polled : StreamKind::recording;
  }
  if (facts.has_live_element) return StreamKind::live;
  if (facts.container.starts_with("multipart/")) return StreamKind::live;
  if (has_end(facts)) return StreamKind::recording;
  // Without a container, the timestamps are a parser's guess, so its frames are taken as they arrive.
  const bool has_no_container = facts.container.starts_with("video/x-h26") || facts.container == "image/jpeg";
  return has_no_container ? StreamKind::live : StreamKind::chunked;
}

bool is_playlist(const std::string& container) {
  return container == "application/x-hls" || container == "application/dash+xml" ||
         container == "application/vnd.ms-sstr+xml";
}

bool describes_stored_file(const GstStructure* http_headers) {
  const auto header = [&](const char* name) { return response_header(http_headers, name); };
  const std::string caching = header("Cache-Control") + header("Pragma");
  if (caching.find("no-cache") != std::string::npos || caching.find("no-store") != std::string::npos)
    return false;
  return !header("Last-Modified").empty() || !header("ETag").empty();
}

bool describes_video(const GstStructure* http_headers) {
  return response_header(http_headers, "Content-Type").find("video/") != std::string::npos;
}

bool describes_multipart(const GstStructure* http_headers) {
  return response_header(http_headers, "Content-Type").find("multipart/") != std::string::npos;
}

bool has_live_source(GstElement* bin) {
  return std::ranges::any_of(elements_in(bin), [](const Ref<GstElement>& element) {
    return GST_IS_BASE_SRC(element.get()) && gst_base_src_is_live(GST_BASE_SRC(element.get()));
  });
}

bool has_remote_source(GstElement* bin) {
  return std::ranges::any_of(elements_in(bin), [](const Ref<GstElement>& element) {
    Ref<gchar> uri;
    if (GST_IS_URI_HANDLER(element.get())) {
      if (gst_uri_handler_get_uri_type(GST_URI_HANDLER(element.get())) == GST_URI_SRC)
        uri.reset(gst_uri_handler_get_uri(GST_URI_HANDLER(element.get())));
    } else if (const GParamSpec* const spec =
                   g_object_class_find_property(G_OBJECT_GET_CLASS(element.get()), "uri");
               spec != nullptr && spec->value_type == G_TYPE_STRING &&
               GST_OBJECT_FLAG_IS_SET(element.get(), GST_ELEMENT_FLAG_SOURCE)) {
      gchar* text = nullptr;
      g_object_get(element.get(), "uri", &text, nullptr);
      uri.reset(text);
    }
    return uri && *uri != '\0' && !is_local(uri.get());
  });
}

bool may_be_live(const SourceSettings& settings) {
  if (!settings.uri.empty()) return !is_local(settings.uri.c_str());
  const Ref<GstElement> trial = parse_launch(settings.launch + " ! fakesink");
  return has_live_source(trial.get()) || has_remote_source(trial.get());
}

}  // namespace ocellus
