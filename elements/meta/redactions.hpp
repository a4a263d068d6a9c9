// What ocellusredact needs to know about a frame besides its results. It shares this with ocellusoverlay, so
// that in whichever order they run, no text gives away a hidden object.
#pragma once

#include <gst/gst.h>

#include <set>

#include "elements/meta/geometry.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// A place where an overlay has written something about an object.
struct WrittenText {
  int region_id = 0;
  Box box;
};

struct Redactions {
  /// True if a detector skipped the frame because it could not keep up, and not because of its settings.
  bool is_overloaded = false;
  /// From here to `areas`: what ocellusredact has hidden in this frame.
  bool covers_whole_frame = false;
  bool covers_every_class = false;
  std::set<std::string> classes;
  /// In the source's coordinates from 0 to 1.
  std::vector<Zone> areas;
  /// In the buffer's pixels.
  std::vector<WrittenText> texts;

  /// Returns the region ids of the objects that are redacted, by their class or because their centre is in an
  /// area, and those of all their descendants.
  std::set<int> hidden_regions(const FrameResults& results, const Geometry& geometry) const;
};

/// The buffer must have results. Editing needs a writable buffer, and invalidates references to its results.
const Redactions& redactions_of(GstBuffer* buffer);
Redactions& edit_redactions(GstBuffer* buffer);

}  // namespace ocellus
