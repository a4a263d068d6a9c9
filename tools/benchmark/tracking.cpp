// Measures the tracker's CPU time for each frame, with more and more people walking in one 1080p frame.
#include <fmt/core.h>
#include <gst/gst.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <random>

#include "elements/track/tracker.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr int width = 1920;
constexpr int height = 1080;
constexpr int frame_count = 250;
constexpr float frame_seconds = 0.04F;

/// Moves to and fro between 0 and `length`.
float bouncing(float position, float length) { return std::abs(std::remainder(position, 2 * length)); }

/// People of 20x50 pixels, whose boxes jitter. One detection in twenty is missing, and one in ten is weak.
std::vector<FrameResults> crowd(int people) {
  std::mt19937 engine(static_cast<unsigned>(people));
  const auto uniform = [&](float low, float high) {
    return std::uniform_real_distribution(low, high)(engine);
  };
  std::vector<FrameResults> frames(frame_count, {.width = width, .height = height});
  for (int person = 0; person < people; ++person) {
    Point position{uniform(0, width), uniform(0, height)};
    const Point velocity{uniform(-50, 50), uniform(-30, 30)};
    for (FrameResults& frame : frames) {
      position = {position.x + velocity.x * frame_seconds, position.y + velocity.y * frame_seconds};
      const Point center{bouncing(position.x, width) + uniform(-1, 1),
                         bouncing(position.y, height) + uniform(-1, 1)};
      if (uniform(0, 1) < 0.05F) continue;
      frame.add({.box = Box::around(center, uniform(19, 21), uniform(48, 52)),
                 .label = "person",
                 .confidence = uniform(0, 1) < 0.1F ? 0.4F : 0.9F});
    }
  }
  return frames;
}

/// The best of several rounds.
double microseconds_per_frame(int people) {
  constexpr int rounds = 7;
  const std::vector<FrameResults> detections = crowd(people);
  const Geometry geometry = Geometry::of_source({width, height});
  double best = HUGE_VAL;
  for (int round = 0; round < rounds; ++round) {
    std::vector<FrameResults> frames = detections;
    ObjectTracker tracker({}, Log::pipeline());
    const std::clock_t start = std::clock();
    for (FrameResults& frame : frames) tracker.update(frame, geometry, {.seconds = frame_seconds});
    best = std::min(best, static_cast<double>(std::clock() - start) * 1e6 / CLOCKS_PER_SEC / frame_count);
    const auto has_id = [](const Object& object) { return object.track_id != 0; };
    check(std::ranges::count_if(frames.back().objects, has_id) > people * 3 / 4,
          "the tracker has lost the crowd");
  }
  return best;
}

}  // namespace
}  // namespace ocellus

int main() {
  gst_init(nullptr, nullptr);
  fmt::print("| Objects | CPU time for a frame | Relative to 50 |\n|---|---|---|\n");
  double fewest = 0;
  for (const int people : {50, 100, 200, 500}) {
    const double time = ocellus::microseconds_per_frame(people);
    if (fewest == 0) fewest = time;
    fmt::print("| {} | {:.0f} µs | {:.1f} |\n", people, time, time / fewest);
  }
}
