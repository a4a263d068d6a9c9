#pragma once

#include <functional>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Turns a stream into what MP4 and Matroska store: whole frames, with a length before each NAL unit and the
/// parameter sets in the caps. It runs one of GStreamer's parsers in the caller's thread, outside any
/// pipeline, so that it has no say in what the decoder gets.
class PacketParser {
 public:
  /// Gets each frame, and a pad that has its caps and segment.
  using Listener = std::function<void(GstPad*, GstBuffer*)>;

  /// Throws unless the caps are those of H.264, H.265 or JPEG.
  PacketParser(GstCaps* caps, Listener listener);
  ~PacketParser();
  PacketParser(const PacketParser&) = delete;
  PacketParser& operator=(const PacketParser&) = delete;

  /// Whether a stream with these caps can go on in this parser.
  bool takes(GstCaps* caps) const;
  /// Parses a buffer that is passing the pad.
  void push(GstPad* pad, GstBuffer* buffer);
  /// Gives the frame that the parser may still hold.
  void drain();

 private:
  void follow(GstPad* pad, GstEventType type, Ref<GstEvent>& sent);

  const Listener listener_;
  const GQuark media_type_;
  /// Null for a stream that needs no parsing.
  Ref<GstElement> parser_;
  Ref<GstPad> input_;
  Ref<GstPad> output_;
  Ref<GstEvent> caps_;
  Ref<GstEvent> segment_;
};

}  // namespace ocellus
