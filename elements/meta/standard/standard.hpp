// GStreamer's standard metas, whatever their kind: what they say, and what they are to be told.
#pragma once

#include "elements/meta/standard/links.hpp"
#include "elements/meta/stream.hpp"

namespace ocellus {

/// The name of an attribute that came without one.
inline constexpr const char* unnamed_attribute = "classification";

struct StandardObject {
  /// Without ids of region and parent.
  Object object;
  /// One, or one of each kind.
  std::vector<MetaId> metas;
  std::optional<MetaId> parent;
};

struct StandardResults {
  std::vector<StandardObject> objects;
  Description description;
  /// Whether there was any standard meta, even one that says nothing.
  bool present = false;
  /// A warning about what could not be read, if there was any.
  std::string problem;
};

/// In the pixels of the frame's results, each object once, and none that is outside the frame.
StandardResults read_standard_metas(const Frame& frame);
/// Other elements may have removed a meta or an object, and given its id to another. After this, each of the
/// frame's links joins one of `found` to one of its objects.
void drop_stale_links(const Frame& frame, const StandardResults& found);

/// Adds the attributes that `known` does not have yet.
void fill_in(Description& known, const Description& other);
/// The same, and the track.
void fill_in(Object& known, const Object& other);

/// A track's running times.
struct TrackSpan {
  GstClockTime first_seen = GST_CLOCK_TIME_NONE;
  GstClockTime last_seen = GST_CLOCK_TIME_NONE;
};

/// An object on its way into a standard meta.
struct OutgoingObject {
  const Object* object = nullptr;
  /// Upright, clipped to the picture, and not empty.
  PixelRect bounds;
  /// The box before its rotation, not clipped.
  PixelRect unrotated;
  TrackSpan track;
};

/// The part of the buffer that results refer to. Standard metas refer to the whole, even under a crop meta.
PixelRect picture_in_buffer(const Frame& frame);

/// GStreamer takes only UTF-8, and null stands for no text.
std::string valid_utf8(const char* text);
/// Producers that do not know a confidence give 0, a negative number or none. That counts as sure.
float stated_confidence(double confidence);

}  // namespace ocellus
