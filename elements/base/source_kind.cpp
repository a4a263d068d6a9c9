#include "elements/base/source_kind.hpp"

#include "models/support/text.hpp"

namespace ocellus {

std::string SourceKind::scheme_of(const std::string& uri) {
  return uri.empty() ? "gst" : lower_case(uri.substr(0, uri.find(':')));
}

std::string SourceKind::why_it_ignores(std::string_view property) const {
  if (property == "max-backoff" && !reconnects) return "with reconnect: false";
  if ((property == "fps" || property == "record-uri") && is_audio) return "on sound";
  const bool is_shared = property == "transport" || property == "latency" || property == "ca-file";
  if (is_shared && record_scheme && SourceKind{*record_scheme}.why_it_ignores(property).empty()) return "";
  if (scheme.empty()) return "";
  if (scheme == "file" && (property == "max-backoff" || (property == "reconnect" && reconnects)))
    return "on a file, which is read once";
  if ((property == "transport" || property == "latency") && !scheme.starts_with("rtsp"))
    return "on a source that is not RTSP";
  // An http:// address may redirect to an https:// one, and so may the entries of its playlist.
  if (property == "ca-file" && !scheme.starts_with("rtsps") && !scheme.starts_with("http"))
    return scheme == "gst" ? "on elements in gst-launch syntax" : "on a source that does not use TLS";
  if (property == "start-time" && scheme != "file" && scheme != "gst" && !scheme.starts_with("http"))
    return "on a live source, whose frames have their own times";
  if (property == "poll-interval" && (is_audio || !scheme.starts_with("http")))
    return "on a source that is not a picture at an HTTP address";
  return "";
}

}  // namespace ocellus
