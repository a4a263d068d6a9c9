#include "elements/redact/redaction_tracker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ocellus {
namespace {

/// An undetected object is assumed to move in any direction, at the greater of two speeds: this many of its
/// own lengths per second, and this multiple of its last speed.
constexpr double min_lengths_per_second = 1;
constexpr double speed_factor = 1.5;
/// Without track ids, boxes with at least this IoU are treated as the same object.
constexpr float same_object_iou = 0.3F;

}  // namespace

bool RedactionTracker::should_redact(const Object& object) const {
  return !object.box.empty() &&
         (rules_.classes.empty() || std::ranges::count(rules_.classes, object.label) > 0);
}

RedactionTracker::Detection RedactionTracker::replace_earlier(const Object& object) {
  Detection detection{object.bounds(), object.track_id};
  const auto similarity = [&](const Detection& earlier) {
    if (earlier.track_id == 0 || detection.track_id == 0) return iou(earlier.box, detection.box);
    return earlier.track_id == detection.track_id ? 1.0F : 0.0F;
  };
  const auto earlier = std::ranges::max_element(detections_, {}, similarity);
  if (earlier == detections_.end() || similarity(*earlier) < same_object_iou) return detection;
  const Point from = earlier->box.center();
  const Point to = detection.box.center();
  detection.speed = std::hypot(to.x - from.x, to.y - from.y) / earlier->age;
  detections_.erase(earlier);
  return detection;
}

Box RedactionTracker::cover_for(const Detection& detection) const {
  const Box& box = detection.box;
  const double length = std::max(box.width(), box.height());
  const double max_distance =
      detection.age * std::max(min_lengths_per_second * length, speed_factor * detection.speed);
  const auto x = static_cast<float>(rules_.margin * box.width() + max_distance);
  const auto y = static_cast<float>(rules_.margin * box.height() + max_distance);
  const Box cover{box.x0 - x, box.y0 - y, box.x1 + x, box.y1 + y};
  return std::isfinite(x + y) ? cover : frame_;
}

std::vector<Box> RedactionTracker::update(const FrameResults& frame, double seconds, bool restarts) {
  const Box whole = Box::of({0, 0, frame.width, frame.height});
  if (std::exchange(frame_, whole) != whole || restarts) {
    detections_.clear();
    since_detection_.reset();
  }
  if (since_detection_) *since_detection_ += seconds;
  for (Detection& detection : detections_) detection.age += seconds;
  std::erase_if(detections_, [&](const Detection& detection) { return detection.age > rules_.hold; });

  std::vector<Box> covers;
  std::vector<Detection> seen;
  for (const Object& object : frame.objects) {
    if (!should_redact(object)) continue;
    // A predicted box is covered too, but it does not replace the object's last detection.
    if (object.predicted) {
      covers.push_back(cover_for({object.bounds()}));
    } else {
      seen.push_back(replace_earlier(object));
    }
  }
  detections_.insert(detections_.end(), seen.begin(), seen.end());

  // `searched` means that a detector has run, even if it found nothing.
  if (frame.analysed && (frame.searched || !seen.empty())) since_detection_ = 0;
  if (covers_whole_frame()) return {whole};
  for (const Detection& detection : detections_) covers.push_back(cover_for(detection));
  return covers;
}

}  // namespace ocellus
