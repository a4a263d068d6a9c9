#include "elements/src/settings.hpp"

#include <gst/gst.h>

#include <utility>

#include "elements/src/reader.hpp"
#include "elements/support/calendar.hpp"
#include "elements/support/passwords.hpp"
#include "elements/support/picture_folder.hpp"
#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

void SourceSettings::properties(PropertyTable<SourceSettings>& table) {
  constexpr double day = 86400;
  table.add("uri", &SourceSettings::uri,
            "Any URI that GStreamer reads, such as rtsp://... or v4l2:///dev/video0");
  table.add("launch", &SourceSettings::launch,
            "In place of a URI: elements in gst-launch syntax that give raw video or audio");
  table.add("record-uri", &SourceSettings::record_uri,
            "Another stream of the same scene, for record and clip to copy. It is never decoded");
  table.add("media", &SourceSettings::media, "Which of the source's streams to decode")
      .one_of({"video", "audio"});
  table
      .add("fps", &SourceSettings::fps,
           "Give at most this many frames a second, chosen by their timestamps; 0 gives every frame")
      .range(0, 1000);
  table.include<Reconnection>();
  table.add("transport", &SourceSettings::transport, "The transport protocol for RTSP")
      .one_of({"tcp", "udp"});
  table.add("latency", &SourceSettings::latency, "Milliseconds that RTSP waits for late packets");
  table.add("ca-file", &SourceSettings::ca_file,
            "A PEM file of the certificates to trust for rtsps and https, in place of the system's");
  table
      .add(
          "poll-interval", &SourceSettings::poll_interval,
          "Seconds between requests for a picture at an HTTP address; 0 reads it once. By default 1, or 0 if "
          "the server says that the picture is a stored file")
      .range(0, day)
      .in(Unit::seconds);
  table.add(
      "start-time", &SourceSettings::start_time,
      "When a recording's first frame was captured, such as 2026-03-02T08:00:00. Without Z or an offset, "
      "it is in the site's time zone, or else the system's");
  table
      .add(
          "sequence", &SourceSettings::sequence,
          "Play a folder's pictures, in natural order, as one video of this many frames a second; 0 does not")
      .range(0, 1000);
}

void SourceSettings::validate() const {
  check(!uri.empty() || !launch.empty(), "the property 'uri' is not set");
  check(uri.empty() || launch.empty(), "expected one of the properties 'uri' and 'launch', found both");
  check(fps == 0 || fps >= 0.001, "fps: expected 0, or at least 0.001, found {}", fps);
  start();
  if (sequence > 0) {
    check(sequence >= 0.001, "sequence: expected 0, or at least 0.001, found {}", sequence);
    check(!file().empty() && !is_audio(), "sequence: expected a folder of pictures, to be read as video");
    with_context([] { return "sequence"; }, [&] { return pictures_in_order(file()); });
  }
  if (!record_uri.empty()) {
    const SourceSettings other = for_record_uri();
    with_context([] { return "record-uri"; }, [&] { other.validate(); });
    check(other.is_file() == is_file(), "record-uri: expected {}, as the source is {}",
          is_file() ? "a file" : "a camera's address", is_file() ? "one" : "not a file");
  }
  if (uri.empty()) return;
  expect_escaped_password(uri);
  check(gst_uri_is_valid(uri.c_str()), "expected a URI, found '{}'", without_passwords(uri));
  const Ref<gchar> protocol(gst_uri_get_protocol(uri.c_str()));
  check(gst_uri_protocol_is_supported(GST_URI_SRC, protocol.get()), "no GStreamer element here reads {}://",
        protocol.get());
  if (!ca_file.empty()) expect_certificates(ca_file);
}

std::optional<std::int64_t> SourceSettings::start() const {
  if (start_time.empty()) return std::nullopt;
  return with_context([] { return "start-time"; }, [&] { return parse_start_time(start_time, TimeZone()); });
}

SourceSettings SourceSettings::for_record_uri() const {
  SourceSettings other = *this;
  other.uri = std::exchange(other.record_uri, "");
  other.launch.clear();
  other.fps = 0;
  other.sequence = 0;
  return other;
}

bool SourceSettings::is_file() const { return g_ascii_strncasecmp(uri.c_str(), "file:", 5) == 0; }

std::filesystem::path SourceSettings::file() const {
  const Ref<gchar> path(is_file() ? g_filename_from_uri(uri.c_str(), nullptr, nullptr) : nullptr);
  const std::filesystem::path named = path ? path.get() : "";
  std::error_code ignored;
  const bool stands_for_folder =
      sequence > 0 && has_picture_extension(named) && is_regular_file(named, ignored);
  return stands_for_folder ? named.parent_path() : named;
}

std::string SourceSettings::address() const {
  if (uri.empty()) return launch;
  return file().empty() ? uri : file().string();
}

}  // namespace ocellus
