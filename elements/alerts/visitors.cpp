#include "elements/alerts/visitors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ocellus {
namespace {

std::int64_t occupancy_for(const Rule& rule, const FrameResults& frame) {
  std::int64_t occupancy = 0;
  for (const Zone& zone : frame.zones) {
    if (zone.name != rule.zone) continue;
    for (const auto& [label, count] : zone.counts)
      occupancy += rule.has_class(label) ? count.in - count.out : 0;
  }
  return occupancy;
}

Box box_in_source(const Object& object, const Geometry& geometry) {
  return geometry.to_buffer.inverse()(object.bounds());
}

}  // namespace

double Visitors::update(const Rule& rule, const FrameResults& frame, const Geometry& geometry,
                        const FrameStep& step) {
  advance(step);
  const std::vector<Arrival> arrivals = note_objects(rule, frame, geometry);
  double watched = 0;
  if (frame.analysed) {
    watched = std::max(std::exchange(seconds_since_analysis_, 0), 0.0);
    const auto known =
        std::ranges::count_if(by_track_, [](const auto& each) { return each.second.is_in_frame; });
    const std::int64_t unknown = occupancy_for(rule, frame) - std::ssize(arrivals) - std::ssize(by_track_);
    forget_missing(occupancy_for(rule, frame) - std::ssize(arrivals) - known, watched);
    // After a restart, the zone waits for the objects that it held before, and so does the rule.
    if (follows_gap() && unknown > 0) watched = 0;
  }
  for (const Arrival& arrival : arrivals) {
    // A track that has walked in from outside is another object.
    add(arrival, box_in_source(*arrival.object, geometry),
        !previous_tracks_.contains(arrival.object->track_id));
  }
  if (!frame.analysed) return 0;
  previous_tracks_.clear();
  for (const Object& object : frame.objects) previous_tracks_.insert(object.track_id);
  seconds_watched_since_gap_ += watched;
  return watched;
}

void Visitors::advance(const FrameStep& step) {
  const bool is_gap = step.restarts || step.follows_outage;
  if (step.restarts) clear();
  if (is_gap) {
    seconds_since_analysis_ = -1;
    seconds_watched_since_gap_ = 0;
    previous_tracks_.clear();
  } else if (seconds_since_analysis_ >= 0) {
    seconds_since_analysis_ += step.seconds;
  }
  for (auto& [track, visitor] : by_track_) {
    visitor.seconds_present += step.seconds;
    visitor.region_id = 0;
    visitor.is_in_frame = false;
    visitor.is_seen &= !is_gap;
  }
}

std::vector<Visitors::Arrival> Visitors::note_objects(const Rule& rule, const FrameResults& frame,
                                                      const Geometry& geometry) {
  std::vector<Arrival> arrivals;
  for (const Object& object : frame.objects) {
    if (object.track_id == 0) continue;
    const auto known = by_track_.find(object.track_id);
    if (known != by_track_.end()) known->second.region_id = object.region_id;
    if (object.predicted) continue;
    const auto stay = std::ranges::find(object.stays, rule.zone, &Stay::area);
    if (stay == object.stays.end()) {
      by_track_.erase(object.track_id);
    } else if (known != by_track_.end()) {
      Visitor& visitor = known->second;
      visitor.box = box_in_source(object, geometry);
      visitor.is_in_frame = true;
      visitor.is_seen = rule.has_class(object.label);
      visitor.seconds_missing = -1;
    } else if (rule.has_class(object.label)) {
      arrivals.push_back({&object, stay->seconds});
    }
  }
  return arrivals;
}

void Visitors::forget_missing(std::int64_t hidden, double seconds_watched) {
  std::multimap<double, std::int64_t> missing;
  for (auto& [track, visitor] : by_track_) {
    if (visitor.is_in_frame) continue;
    visitor.is_seen = false;
    visitor.seconds_missing = visitor.seconds_missing < 0 ? 0 : visitor.seconds_missing + seconds_watched;
    missing.emplace(visitor.seconds_missing, track);
  }
  // The zone gives up on the longest missing first. Its counts show that even if frames with events are lost.
  for (const auto& [seconds, track] : missing) {
    if (hidden-- <= 0 && seconds >= flicker_seconds) by_track_.erase(track);
  }
}

void Visitors::add(const Arrival& arrival, const Box& box, bool may_replace) {
  // A new id in the place of one that has just gone missing is the same object.
  auto replaced = by_track_.end();
  float nearest = std::max(box.width(), box.height());
  for (auto each = by_track_.begin(); may_replace && each != by_track_.end(); ++each) {
    const Visitor& other = each->second;
    if (other.seconds_missing < 0 || other.seconds_missing >= flicker_seconds) continue;
    const float distance =
        std::hypot(other.box.center().x - box.center().x, other.box.center().y - box.center().y);
    if (distance > nearest) continue;
    nearest = distance;
    replaced = each;
  }

  // The zone may have timed the object since before a restart. Later its time is no guide, as the object may
  // have had another class until now.
  Visitor visitor{.seconds_present = follows_gap() ? arrival.seconds : 0};
  if (replaced != by_track_.end()) visitor = std::move(by_track_.extract(replaced).mapped());
  by_track_[arrival.object->track_id] = {.label = arrival.object->label,
                                         .box = box,
                                         .region_id = arrival.object->region_id,
                                         .seconds_present = visitor.seconds_present,
                                         .follows_gap = follows_gap(),
                                         .is_seen = true,
                                         .is_in_frame = true,
                                         .is_due = visitor.is_due};
}

}  // namespace ocellus
