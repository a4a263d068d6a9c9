// A scene for the tests of alerts and of lasting counts: tracked objects, at times that the test chooses.
#pragma once

#include <string>
#include <vector>

#include "elements/meta/provenance.hpp"
#include "elements/support/calendar.hpp"
#include "models/support/text.hpp"
#include "tests/elements/harness.hpp"

namespace ocellus::test {

/// In a frame of 200x100, the floor is the right half, and the gate runs from (0, 50) to (80, 50).
inline const std::string floor_and_gate =
    R"(areas="{floor: [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}" lines="{gate: [[0, 0.5], [0.4, 0.5]]}" )";

/// An object of 10x20 pixels, by the position of its feet.
inline Object walker(std::int64_t track, float x, float y = 70, const std::string& label = "person") {
  return {.box = {x - 5, y - 20, x + 5, y}, .label = label, .confidence = 0.9F, .track_id = track};
}

class Street {
 public:
  /// `start` is the first frame's capture time, or "" for frames that have none.
  explicit Street(const std::string& launch, const std::string& start = "2026-03-02T12:00:00Z",
                  bool live = false)
      : harness(launch, video_caps(200, 100), live),
        start_(start.empty() ? -1 : parse_start_time(start, TimeZone())) {}

  /// Shows the objects for this many seconds, in frames that are `period` apart.
  Street& show(double seconds, const std::vector<Object>& objects, bool analysed = true) {
    for (const std::int64_t end = time_ + nanoseconds(seconds); time_ < end; time_ += nanoseconds(period)) {
      FrameResults results{.analysed = analysed};
      for (const Object& object : objects) results.add(object);
      Buffer frame = with_results(harness.frame(), std::move(results));
      GST_BUFFER_PTS(frame.get()) = static_cast<GstClockTime>(time_);
      if (start_ >= 0) set_capture_time(frame.get(), start_ + time_);
      last = harness.process(std::move(frame));
      for (const Event& event : last.events) {
        (event.type == "alert" ? alerts : others).push_back(event);
        const std::int64_t milliseconds = time_ / 1'000'000;
        if (event.type == "alert") alert_times.push_back(static_cast<double>(milliseconds) / 1000);
      }
    }
    return *this;
  }
  Street& lose_camera(double seconds) {
    time_ += nanoseconds(seconds);
    return *this;
  }

  /// The types of the events that are not alerts, joined with spaces.
  std::string summary() const {
    std::vector<std::string> types;
    for (const Event& event : others) types.push_back(event.type);
    return join(types, " ");
  }

  Harness harness;
  double period = 0.25;
  FrameResults last;
  std::vector<Event> alerts;
  std::vector<Event> others;
  /// In seconds from the first frame.
  std::vector<double> alert_times;

 private:
  static std::int64_t nanoseconds(double seconds) {
    return static_cast<std::int64_t>(seconds * 1000) * 1'000'000;
  }

  std::int64_t start_;
  std::int64_t time_ = 0;
};

}  // namespace ocellus::test
