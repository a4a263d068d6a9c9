// Tracks and counts the objects of one video, with no pipeline. The results are those of ocellustrack and
// ocelluszones.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ocellus/results.hpp"
#include "ocellus/runtime/error.hpp"

namespace OCELLUS_API ocellus {

/// An element's properties, with their values as a pipeline file has them: {{"threshold", "0.3"},
/// {"classes", "[person, car]"}}.
using StepProperties = std::map<std::string, std::string>;

class ElementDriver;

/// What Tracker, Zones and ImageStream have in common. Each follows one video, and must get its frames in
/// order. A timestamp is in nanoseconds, from 0 up. A frame without one comes 1 / `frame_rate` seconds after
/// the previous one. Calls from several threads take turns.
class StreamStep {
 public:
  static constexpr double default_frame_rate = 25;

  StreamStep(StreamStep&& other) noexcept;
  StreamStep& operator=(StreamStep&& other) noexcept;
  ~StreamStep();

  /// Returns the warnings that the element would have posted since the last call, such as that no object
  /// has had a track.
  std::vector<std::string> take_warnings();

 protected:
  explicit StreamStep(std::unique_ptr<ElementDriver> driver);
  ElementDriver& driver() const { return *driver_; }

 private:
  std::unique_ptr<ElementDriver> driver_;
};

/// Gives objects a `track_id` that lasts from frame to frame.
class Tracker : public StreamStep {
 public:
  /// A mistake in ocellustrack's properties throws an Error.
  explicit Tracker(const StepProperties& properties = {}, double frame_rate = default_frame_rate);

  /// Edits the next frame's results. If they are not `analysed`, it adds predicted objects.
  void operator()(FrameResults& results, std::optional<std::int64_t> timestamp = {});

 private:
  friend class Zones;
};

/// Counts tracked objects in areas and across lines.
class Zones : public StreamStep {
 public:
  /// A mistake in ocelluszones' properties throws an Error.
  explicit Zones(const StepProperties& properties, double frame_rate = default_frame_rate);
  /// Takes the frame rate from the tracker, and `max-age` too unless it is given, as in a pipeline.
  Zones(const Tracker& tracker, const StepProperties& properties);

  /// Adds `zones` with their counts, `events` and each object's `stays` to the next frame's results.
  void operator()(FrameResults& results, std::optional<std::int64_t> timestamp = {});
};

}  // namespace ocellus
