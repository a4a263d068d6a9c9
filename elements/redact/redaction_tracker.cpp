#include "elements/redact/redaction_tracker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ocellus {
namespace {

/// An object that is out of sight may go any way, at this many of its lengths a second or at this multiple
/// of its last speed, whichever is more.
constexpr double least_lengths_a_second = 1;
constexpr double speed_allowance = 1.5;
/// Without tracks, boxes that overlap this much are one object.
constexpr float same_object_iou = 0.3F;

}  // namespace

bool Sightings::hides(const Object& object) const {
  return !object.box.empty() &&
         (rules_.classes.empty() || std::ranges::count(rules_.classes, object.label) > 0);
}

Sightings::Sighting Sightings::renew(const Object& object) {
  Sighting sighting{object.bounds(), object.track_id};
  const auto likeness = [&](const Sighting& earlier) {
    if (earlier.track_id == 0 || sighting.track_id == 0) return iou(earlier.box, sighting.box);
    return earlier.track_id == sighting.track_id ? 1.0F : 0.0F;
  };
  const auto earlier = std::ranges::max_element(sightings_, {}, likeness);
  if (earlier == sightings_.end() || likeness(*earlier) < same_object_iou) return sighting;
  const Point from = earlier->box.center();
  const Point to = sighting.box.center();
  sighting.speed = std::hypot(to.x - from.x, to.y - from.y) / earlier->age;
  sightings_.erase(earlier);
  return sighting;
}

Box Sightings::cover_for(const Sighting& sighting) const {
  const Box& box = sighting.box;
  const double length = std::max(box.width(), box.height());
  const double reach =
      sighting.age * std::max(least_lengths_a_second * length, speed_allowance * sighting.speed);
  const auto x = static_cast<float>(rules_.margin * box.width() + reach);
  const auto y = static_cast<float>(rules_.margin * box.height() + reach);
  const Box cover{box.x0 - x, box.y0 - y, box.x1 + x, box.y1 + y};
  return std::isfinite(x + y) ? cover : frame_;
}

std::vector<Box> Sightings::update(const FrameResults& frame, double seconds, bool restarts) {
  const Box whole = Box::of({0, 0, frame.width, frame.height});
  if (std::exchange(frame_, whole) != whole || restarts) {
    sightings_.clear();
    since_search_.reset();
  }
  if (since_search_) *since_search_ += seconds;
  for (Sighting& sighting : sightings_) sighting.age += seconds;
  std::erase_if(sightings_, [&](const Sighting& sighting) { return sighting.age > rules_.hold; });

  std::vector<Box> covers;
  std::vector<Sighting> seen;
  for (const Object& object : frame.objects) {
    if (!hides(object)) continue;
    // A prediction is covered too, but does not clear the place where the object was.
    if (object.predicted) {
      covers.push_back(cover_for({object.bounds()}));
    } else {
      seen.push_back(renew(object));
    }
  }
  sightings_.insert(sightings_.end(), seen.begin(), seen.end());

  if (frame.analysed && (frame.searched || !seen.empty())) since_search_ = 0;
  if (!since_search_ || *since_search_ > rules_.hold) return {whole};
  for (const Sighting& sighting : sightings_) covers.push_back(cover_for(sighting));
  return covers;
}

}  // namespace ocellus
