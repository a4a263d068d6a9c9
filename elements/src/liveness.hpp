// Tells live streams from recordings, by their protocol and their container.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <string>

#include "elements/src/settings.hpp"

namespace ocellus {

enum class StreamKind : std::uint8_t {
  /// A file or the like: it has an end, and can wait for a slow reader without loss.
  recording,
  /// Frames arrive as they are captured.
  live,
  /// Live, but frames arrive in chunks, as with HLS, and must be spread out by their timestamps.
  chunked,
  /// A picture that is requested again and again.
  polled,
};

/// What is known of a source when its first frame has come.
struct StreamFacts {
  /// What the type finder made of the first bytes, such as video/mpegts.
  std::string container;
  /// The type of what is decoded, such as video/x-h264. It is empty for the elements of `launch`.
  std::string codec;
  /// The source is a single picture, such as a JPEG file.
  bool is_still = false;
  /// An element upstream says that it is live.
  bool has_live_element = false;
  /// The HTTP response is that for a file: it has an ETag or Last-Modified, and may be cached.
  bool is_stored = false;
  /// In nanoseconds and in bytes, or -1.
  std::int64_t duration = -1;
  std::int64_t size = -1;
};

/// Decides the kind of a source that was not known to be a recording before it was opened.
StreamKind classify(const StreamFacts& facts, const SourceSettings& settings);
/// Whether the container is a playlist of segments: HLS, DASH or Smooth Streaming.
bool is_playlist(const std::string& container);
/// Reads StreamFacts::is_stored from the `http-headers` message of an HTTP reader.
bool describes_stored_file(const GstStructure* http_headers);
/// Whether that message gives a type such as video/x-motion-jpeg.
bool describes_video(const GstStructure* http_headers);
/// Whether it gives a type such as multipart/x-mixed-replace.
bool describes_multipart(const GstStructure* http_headers);

/// Whether an element of the bin captures in real time.
bool has_live_source(GstElement* bin);
/// Whether an element of the bin reads from a network or a device.
bool has_remote_source(GstElement* bin);
/// The best guess before the source is opened. If it is false, the source is a recording.
bool may_be_live(const SourceSettings& settings);

}  // namespace ocellus
