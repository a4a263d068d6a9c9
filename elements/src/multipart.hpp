#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "elements/src/settings.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {

/// Takes the pictures, or the sound, out of a multipart stream. Cameras mix them with parts of text, and may
/// state no types, so a part is judged by its contents, whichever pad of the demuxer it comes from.
class MultipartStream {
 public:
  /// Adds elements to `bin` and links `input` to them. Calls `on_stream` with the wanted stream's pad, before
  /// its first part. This object and `settings` must last until the bin has stopped.
  MultipartStream(GstElement* bin, GstPad* input, const SourceSettings& settings,
                  std::function<void(GstPad*)> on_stream);
  MultipartStream(const MultipartStream&) = delete;
  MultipartStream& operator=(const MultipartStream&) = delete;

 private:
  GstPadProbeReturn on_part(GstPad* pad, GstPadProbeInfo* info);
  /// Returns null if the part is not of the wanted media.
  Ref<GstCaps> caps_of(GstPad* pad, GstBuffer* part) const;
  void start_stream(GstCaps* caps);

  const SourceSettings& settings_;
  const std::function<void(GstPad*)> on_stream_;
  const Ref<GstCaps> jpeg_caps_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  /// The pads of the element that the wanted parts go through.
  Ref<GstPad> sink_;
  Ref<GstPad> source_;
  /// The media type of the first wanted part.
  std::string type_;
};

}  // namespace ocellus
