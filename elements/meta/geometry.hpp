// Where the source's picture lies in a buffer. The source's picture is the frame as it was when results were
// first attached to it. Results are always in the buffer's pixels, and the geometry leads back from there.
#pragma once

#include <gst/gst.h>

#include <atomic>
#include <memory>
#include <string>

#include "models/results/transform.hpp"

namespace OCELLUS_PRIVATE ocellus {

struct FrameSize {
  int width = 0;
  int height = 0;

  Box box() const { return Box::of({0, 0, width, height}); }
  bool operator==(const FrameSize&) const = default;
};

/// How one element moves the pixels: its input and output frame sizes, and the map between them.
struct Move {
  FrameSize from;
  FrameSize to;
  Transform transform;

  static Move stretch(FrameSize from, FrameSize to) {
    return {from, to, Transform::between(from.box(), to.box())};
  }
  /// The transform for positions that refer to the input frame stretched to another size.
  Transform starting_at(FrameSize size) const { return stretch(size, from).transform.then(transform); }
};

/// A warning that many frames and elements share, so that only the first to meet it posts it.
struct SharedWarning {
  explicit SharedWarning(std::string warning) : text(std::move(warning)) {}

  std::string text;
  std::atomic<bool> is_posted = false;
};

struct Geometry {
  FrameSize source;
  FrameSize buffer;
  /// From the source's pixels to the buffer's.
  Transform to_buffer;
  /// From the frame in which the objects were first found to the buffer.
  Transform since_detection;
  /// The part of the buffer that shows the source's picture. The rest is border.
  Box clip;
  /// False after an element that may have moved the pixels in any way. `to_buffer` then treats that element
  /// as a scaler.
  bool is_known = true;
  /// True if a detector came before such an element, or before one that dropped its results.
  bool has_lost_objects = false;
  /// Names the element that cleared `is_known` or set `has_lost_objects`. It may be null.
  std::shared_ptr<SharedWarning> warning;

  static Geometry of_source(FrameSize size) { return {.source = size, .buffer = size, .clip = size.box()}; }

  /// Updates the geometry for one more element that moves the pixels.
  void follow(const Move& move);
  /// Maps a position in the buffer's pixels to the source's coordinates from 0 to 1.
  Point to_normalised(Point position) const;
  /// Maps a zone from the source's coordinates from 0 to 1 to the buffer's pixels.
  Zone in_buffer(Zone normalised) const;
  /// Moves results from the source's picture, at whatever resolution they have, to the buffer's pixels.
  void place(FrameResults& results) const;
};

/// The buffer must have results.
Geometry geometry_of(GstBuffer* buffer);
/// Replaces the geometry of a writable buffer, and leaves its results where they are.
void set_geometry(GstBuffer* buffer, Geometry geometry);
/// Moves the results and the geometry of a writable buffer, even if a scaler has already stretched them.
void move_results(GstBuffer* buffer, const Move& move);
/// Copies the results meta, and the metas that go with it, to a writable buffer.
void copy_our_metas(GstBuffer* from, GstBuffer* to);
/// Whether a detector lies upstream, so that losing these results would lose objects.
bool follows_detector(const FrameResults& results);

}  // namespace ocellus
