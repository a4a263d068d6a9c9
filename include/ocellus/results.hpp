// The analysis results of a frame. All positions are in the frame's pixels, with (0, 0) at its top left
// corner.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ocellus/runtime/image.hpp"
#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_API ocellus {

using Labels = std::vector<std::string>;

struct Point {
  float x = 0;
  float y = 0;
  bool operator==(const Point&) const = default;
};

struct Box {
  float x0 = 0;
  float y0 = 0;
  float x1 = 0;
  float y1 = 0;

  static Box around(Point center, float width, float height);
  static Box of(const PixelRect& rect);

  float width() const { return x1 - x0; }
  float height() const { return y1 - y0; }
  Point center() const { return {(x0 + x1) / 2, (y0 + y1) / 2}; }
  /// Also true when a coordinate is NaN.
  bool empty() const { return !(x1 > x0 && y1 > y0); }
  float area() const { return empty() ? 0 : width() * height(); }
  /// The box with each edge rounded to the nearest pixel boundary.
  PixelRect rounded() const;
  bool operator==(const Box&) const = default;
};

Box intersection(const Box& a, const Box& b);
/// Intersection over union.
float iou(const Box& a, const Box& b);

struct Keypoint {
  Point position;
  float confidence = 1;
  bool operator==(const Keypoint&) const = default;
};

/// The names of a model's keypoints, and the pairs of them that a line joins. Either list may be empty.
struct Skeleton {
  Labels names;
  std::vector<std::array<std::size_t, 2>> limbs;
};

/// A segmentation mask: a grid of cells stretched over an area of the frame. Copies share the cells.
struct Mask {
  Box area;
  int width = 0;
  int height = 0;
  /// `width` * `height` cells, row by row. If `classes` is set, a cell is an index into it. Otherwise a cell
  /// is 1 on the object and 0 elsewhere.
  std::shared_ptr<const std::vector<std::uint8_t>> cells;
  std::shared_ptr<const Labels> classes;

  explicit operator bool() const { return cells != nullptr; }
};

/// A class, a number, a text or an embedding.
struct Attribute {
  /// The attribute's key in JSON, such as "color". Several attributes may share a name, as the top five
  /// classes do.
  std::string name;
  /// The class, the text, or the number as text. Empty for an embedding.
  std::string label;
  std::optional<int> label_id;
  std::optional<float> confidence;
  std::optional<float> value;
  /// L2-normalised, so that the dot product of two embeddings is their cosine similarity.
  std::vector<float> embedding;
  std::string model;  ///< The name of the model that produced it.
  bool operator==(const Attribute&) const = default;
};

/// The attributes, keypoints and mask of an object, or of the whole frame.
struct Description {
  std::vector<Attribute> attributes;
  std::vector<Keypoint> keypoints;
  std::shared_ptr<const Skeleton> skeleton;
  Mask mask;

  bool empty() const { return attributes.empty() && keypoints.empty() && !mask; }
  /// Returns the first attribute with that name, or null.
  const Attribute* attribute(std::string_view name) const;
};

/// An object's presence in an area.
struct Stay {
  std::string area;
  /// The time since the object entered the area.
  double seconds = 0;
  bool operator==(const Stay&) const = default;
};

struct Object {
  /// The box before `rotation` is applied.
  Box box;
  /// In radians, clockwise on the screen, about the box's centre.
  float rotation = 0;
  std::string label;
  int label_id = 0;
  float confidence = 0;
  /// The object's id, unique in its frame and counted from 1. FrameResults::add() assigns it.
  int region_id = 0;
  /// The region_id of the object in which this one was detected, or 0 if it was detected in the frame.
  int parent_id = 0;
  /// Track ids start at 1. It is 0 while the object is not tracked.
  std::int64_t track_id = 0;
  /// True if a tracker predicted this position, and no detector saw the object in this frame.
  bool predicted = false;
  Description description;
  std::vector<Stay> stays;  ///< The areas (see Zone) that it is in, and for how long.

  /// The corners after rotation, clockwise from the top left one.
  std::array<Point, 4> corners() const;
  /// The axis-aligned box around the corners.
  Box bounds() const;
};

/// Something that happened, such as speech in a recording or an object crossing a line.
struct Event {
  /// "sound" for an audio event; "enter", "exit", "dwell" or "cross" for a zone event; "alert"; or
  /// "camera-down" or "camera-up".
  std::string type;
  /// The audio class, such as "speech", the zone's name, or the name of an alert's rule.
  std::string label;
  std::optional<float> confidence;
  /// The start and the end in nanoseconds of stream time. They are equal for an instantaneous event.
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// The object that caused the event. It is 0 if there is none, or if it is no longer in the frame.
  int region_id = 0;
  /// That object's track and class.
  std::int64_t track_id = 0;
  std::string object_label;
  /// The direction of a line crossing: "in" or "out".
  std::string direction;
  /// A version 7 UUID, which is unique for good and sorts by time.
  std::string id;
  /// The zone that an alert's rule watches, and how many objects met the rule.
  std::string zone;
  std::optional<int> count;
  /// The absolute paths of the files that are written for the event. Either may be empty.
  std::string snapshot;
  std::string clip;
  bool operator==(const Event&) const = default;
};

/// An area or a line, with its counts since the stream began.
struct Zone {
  enum class Kind : std::uint8_t { area, line };
  /// An area's entries and exits, or a line's crossings in each direction. An area's current occupancy is
  /// `in` - `out`.
  struct Count {
    std::int64_t in = 0;
    std::int64_t out = 0;
    bool operator==(const Count&) const = default;
  };

  std::string name;
  Kind kind = Kind::area;
  /// For a line, "in" is a crossing from left to right, as seen when looking along it from its first point.
  std::vector<Point> points;
  /// The counts for each class label.
  std::map<std::string, Count> counts;

  Count total() const;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// A model's input and output tensors for one region. Copies share the tensors' data, so to change it,
/// replace the tensor.
struct RegionTensors {
  std::string model;
  /// The object that the region was cropped from, or 0 for the whole frame or a tile of it.
  int region_id = 0;
  Placement placement;
  /// The size of the image in the input tensor, padding included.
  int width = 0;
  int height = 0;
  std::vector<NamedTensor> inputs;
  /// Empty until the model has run.
  std::vector<NamedTensor> outputs;
};

struct OCELLUS_LAYOUT_2 FrameResults {
  std::string stream;  ///< The name of the frame's source.
  /// The frame's index among the source's decoded frames, from 0. It is -1 until an element numbers the
  /// frames.
  std::int64_t frame = -1;
  /// When the frame was captured, in nanoseconds since the Unix epoch. Frames of a live source have it.
  std::optional<std::int64_t> capture_time;
  /// For a live source, an id that changes whenever the frame numbers start again. Together with `stream` and
  /// `frame` it identifies the frame.
  std::string run;
  /// For a source from a folder or a glob, the file's path within it.
  std::string file;
  /// The size of the frame that positions refer to, or 0 for audio.
  int width = 0;
  int height = 0;
  /// False when inference skipped the frame, which is not the same as finding nothing.
  bool analysed = true;
  /// Whether the frame was searched for objects: a detector has run on it, or results were imported. Until
  /// then, an empty `objects` does not mean that the frame has no objects.
  bool searched = false;
  std::vector<Object> objects;
  Description description;
  std::vector<Event> events;
  std::vector<RegionTensors> tensors;
  std::vector<Zone> zones;
  /// The blocks of the frame that incremental inference, which skips unchanged blocks, computed again.
  std::vector<Box> computed_blocks;

  /// Appends the object, and assigns it the next free region id.
  Object& add(Object object);
  /// Null if there is no such region.
  Object* find(int region_id);
  const Object* find(int region_id) const;
  /// Whether there is nothing to report. Tensors, zones and blocks do not count.
  bool empty() const { return objects.empty() && description.empty() && events.empty(); }
  /// Rescales all positions for a frame of the new size.
  void scale_to(int new_width, int new_height);
};

/// Returns the JSON line that ocelluspublish writes, with no newline. `timestamp` is in nanoseconds.
std::string to_json(const FrameResults& results, std::optional<std::int64_t> timestamp = {});

}  // namespace ocellus
