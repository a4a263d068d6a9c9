// A detour is a stretch of a pipeline in which frames are encoded or packed, as from a payloader to a
// depayloader. It moves no pixels, but may drop every meta.
#pragma once

#include <vector>

#include "elements/support/refs.hpp"

namespace ocellus {

struct Detour {
  /// The sink pads at which raw frames go in, and at which they are raw again.
  Ref<GstPad> start;
  Ref<GstPad> end;
  /// False if it has an unknown element, or merges streams, so that the frames at its end may be others.
  bool is_plain = true;
};

struct UpstreamPath {
  /// Of the detours with the same end, the shortest comes first.
  std::vector<Detour> detours;
  /// The source pad of the nearest Ocellus element. Null if an unknown element, or one that merges streams,
  /// lies between.
  Ref<GstPad> origin;
};

/// Follows the links upstream as far as the next of our elements. Caps must have come as far as the pad.
UpstreamPath trace_upstream(GstPad* pad);
/// Whether a decoder, a demuxer or a depayloader lies downstream of the pad, so that frames may be raw again.
bool is_unpacked_later(GstPad* pad);

}  // namespace ocellus
