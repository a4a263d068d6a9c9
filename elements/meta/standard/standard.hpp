// Types and helpers for importing and exporting GStreamer's standard metas: GstVideoRegionOfInterestMeta (a
// "region") and GstAnalyticsRelationMeta (which holds "detections").
#pragma once

#include "elements/meta/standard/links.hpp"
#include "elements/meta/stream.hpp"

namespace ocellus {

/// The name of an attribute that came without one.
inline constexpr const char* unnamed_attribute = "classification";

struct StandardObject {
  /// The object, with its `region_id` and `parent_id` not yet set.
  Object object;
  /// The metas that describe the object: a region, a detection, or one of each.
  std::vector<MetaId> metas;
  std::optional<MetaId> parent;
};

struct StandardResults {
  std::vector<StandardObject> objects;
  /// The classifications of the whole frame.
  Description description;
  /// True if the buffer had any standard meta, even an empty one.
  bool present = false;
  /// False if GStreamer may have lost some detections.
  bool is_complete = true;
  /// A warning about what could not be read, or empty.
  std::string problem;
};

/// Reads both kinds of meta, in the coordinates of the frame's results. An object that is in both is returned
/// once, and objects outside the frame are dropped.
StandardResults read_standard_metas(const Frame& frame);
/// Removes links that are out of date: another element may have removed a meta or an object and reused its
/// id. Each remaining link joins a meta in `found` to one of the frame's objects.
void drop_stale_links(const Frame& frame, const StandardResults& found);

/// Adds the attributes that `known` does not have yet.
void merge_missing(Description& known, const Description& other);
/// Adds the missing attributes, and the track id if `known` has none.
void merge_missing(Object& known, const Object& other);

/// The running times at which a track was first and last seen.
struct TrackSpan {
  GstClockTime first_seen = GST_CLOCK_TIME_NONE;
  GstClockTime last_seen = GST_CLOCK_TIME_NONE;
};

/// An object to export to a standard meta.
struct OutgoingObject {
  const Object* object = nullptr;
  /// The axis-aligned bounding box, clipped to the frame and never empty.
  PixelRect bounds;
  /// The box before its rotation, not clipped.
  PixelRect unrotated;
  TrackSpan track;
};

/// Returns the part of the buffer that results refer to, which a crop meta may offset. Standard metas always
/// refer to the whole buffer.
PixelRect visible_rect_in_buffer(const Frame& frame);

/// Replaces invalid UTF-8, which GStreamer does not accept. Null gives "".
std::string valid_utf8(const char* text);
/// Producers that have no confidence give 0, a negative number or nothing. All of these count as 1.
float confidence_or_one(double confidence);

}  // namespace ocellus
