// What is known about a frame. All positions are in the frame's pixels, with (0, 0) at its top left corner.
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
  /// True too when a side is NaN.
  bool empty() const { return !(x1 > x0 && y1 > y0); }
  float area() const { return empty() ? 0 : width() * height(); }
  /// With each edge on the nearest pixel boundary.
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

/// What a model's keypoints are called, and which pairs of them a line joins. Either list may be empty.
struct Skeleton {
  Labels names;
  std::vector<std::array<std::size_t, 2>> limbs;
};

/// A grid of cells stretched over an area of the frame. Copies share the cells.
struct Mask {
  Box area;
  int width = 0;
  int height = 0;
  /// `width` times `height` of them, row by row. With `classes`, an index into them; without, 1 on the object
  /// and 0 off it.
  std::shared_ptr<const std::vector<std::uint8_t>> cells;
  std::shared_ptr<const Labels> classes;

  explicit operator bool() const { return cells != nullptr; }
};

/// A class, a number, a text or an embedding.
struct Attribute {
  /// Its key in JSON, such as "color". Several may share one, as the top five classes do.
  std::string name;
  /// The class, the text, or the number as text. Empty for an embedding.
  std::string label;
  std::optional<int> label_id;
  std::optional<float> confidence;
  std::optional<float> value;
  /// Of length 1, so that a dot product is the cosine.
  std::vector<float> embedding;
  std::string model;
  bool operator==(const Attribute&) const = default;
};

/// What models say about an object, or about the whole frame.
struct Description {
  std::vector<Attribute> attributes;
  std::vector<Keypoint> keypoints;
  std::shared_ptr<const Skeleton> skeleton;
  Mask mask;

  bool empty() const { return attributes.empty() && keypoints.empty() && !mask; }
  /// The first of that name, or null.
  const Attribute* attribute(std::string_view name) const;
};

/// An object's presence in an area.
struct Stay {
  std::string area;
  /// Since it entered.
  double seconds = 0;
  bool operator==(const Stay&) const = default;
};

struct Object {
  /// Before rotation.
  Box box;
  /// In radians, clockwise on the screen, about the box's centre.
  float rotation = 0;
  std::string label;
  int label_id = 0;
  float confidence = 0;
  /// Unique in its frame, from 1. FrameResults::add() gives it.
  int region_id = 0;
  /// The region in which it was found; 0 for the frame.
  int parent_id = 0;
  /// From 1; 0 while it is not tracked.
  std::int64_t track_id = 0;
  /// A tracker expects it here, but no detector saw it in this frame.
  bool predicted = false;
  Description description;
  std::vector<Stay> stays;

  /// Clockwise from the top left one, after rotation.
  std::array<Point, 4> corners() const;
  /// The upright box around the corners.
  Box bounds() const;
};

/// Something that happened, such as speech in a recording or an object crossing a line.
struct Event {
  /// What kind of thing: "sound", or of a zone "enter", "exit", "dwell" or "cross".
  std::string type;
  /// Which one, as "speech" or a zone's name.
  std::string label;
  std::optional<float> confidence;
  /// In nanoseconds of stream time; equal for an instant.
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// The object concerned; 0 for none, or if it is no longer in the frame.
  int region_id = 0;
  /// That object's track and class.
  std::int64_t track_id = 0;
  std::string object_label;
  /// Of a crossing, "in" or "out".
  std::string direction;
  bool operator==(const Event&) const = default;
};

/// An area or a line, with what has been counted there since the stream began.
struct Zone {
  enum class Kind : std::uint8_t { area, line };
  /// Entries and exits, or crossings each way. An area now holds the difference.
  struct Count {
    std::int64_t in = 0;
    std::int64_t out = 0;
    bool operator==(const Count&) const = default;
  };

  std::string name;
  Kind kind = Kind::area;
  /// Going along a line from its first point, "in" is from the left to the right.
  std::vector<Point> points;
  /// By class.
  std::map<std::string, Count> counts;

  Count total() const;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// One region's way through a model. Copies share the elements: to change them, put in a new tensor.
struct RegionTensors {
  std::string model;
  /// The object that it was cut from; 0 for the frame or a tile of it.
  int region_id = 0;
  Placement placement;
  /// The size of the picture in the input tensor, padding included.
  int width = 0;
  int height = 0;
  std::vector<NamedTensor> inputs;
  /// Empty until the model has run.
  std::vector<NamedTensor> outputs;
};

struct FrameResults {
  std::string stream;
  /// The count of the source's decoded frames, from 0; -1 until something counts them.
  std::int64_t frame = -1;
  /// The size of the frame that positions refer to; 0 for sound.
  int width = 0;
  int height = 0;
  /// False when inference skipped the frame, which is not the same as finding nothing.
  bool analysed = true;
  /// Whether a detector or a recording has spoken for the frame. Until then, no objects means nothing known.
  bool searched = false;
  std::vector<Object> objects;
  Description description;
  std::vector<Event> events;
  std::vector<RegionTensors> tensors;
  std::vector<Zone> zones;

  /// Gives the object the next free region id.
  Object& add(Object object);
  /// Null if there is no such region.
  Object* find(int region_id);
  const Object* find(int region_id) const;
  /// Whether there is nothing to report. Tensors and zones do not count.
  bool empty() const { return objects.empty() && description.empty() && events.empty(); }
  /// Follows the frame to a new size.
  void scale_to(int new_width, int new_height);
};

/// The line that ocelluspublish writes, with no line end. `timestamp` is in nanoseconds.
std::string to_json(const FrameResults& results, std::optional<std::int64_t> timestamp = {});

}  // namespace ocellus
