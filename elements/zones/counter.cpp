#include "elements/zones/counter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "elements/support/video/polygons.hpp"

namespace ocellus {
namespace {

/// Removes a replayed zone of this name, with its events and stays, because our own counts replace it. A zone
/// that was replayed, which means imported from a results file, can be recognised by having no points.
void remove_replayed_zone(const std::string& name, FrameResults& frame) {
  if (std::erase_if(frame.zones,
                    [&](const Zone& zone) { return zone.name == name && zone.points.empty(); }) == 0)
    return;
  std::erase_if(frame.events, [&](const Event& event) { return event.label == name; });
  for (Object& object : frame.objects)
    std::erase_if(object.stays, [&](const Stay& stay) { return stay.area == name; });
}

}  // namespace

ZoneCounter::ZoneCounter(std::vector<Zone> zones, const CountingRules& rules)
    : zones_(std::move(zones)), rules_(rules) {}

bool ZoneCounter::is_countable(const Object& object) const {
  if (object.track_id == 0 || !std::isnormal(object.box.area())) return false;
  if (has_counted_class(object)) return true;
  // A car that the detector calls a truck for a while has not left the area that it entered.
  const auto track = tracks_.find(object.track_id);
  return track != tracks_.end() && std::ranges::any_of(track->second.zone_states, [](const ZoneState& state) {
           return state.entered_as.has_value();
         });
}

bool ZoneCounter::has_counted_class(const Object& object) const {
  return rules_.classes.empty() || std::ranges::count(rules_.classes, object.label) > 0;
}

Point ZoneCounter::position_of(const Box& box, const Geometry& geometry) const {
  // "Bottom" refers to the frame as the detector saw it, even if a later step has turned the picture.
  const Box found = geometry.since_detection.inverse()(box);
  const float y = rules_.anchor == CountingRules::Anchor::bottom ? found.y1 : found.center().y;
  const Point position = geometry.to_normalised(geometry.since_detection(Point{found.center().x, y}));
  // Clamp to just inside the frame, so that an object cut off by the frame's edge is still inside an area
  // that reaches that edge.
  const auto inside = [](float fraction) { return std::clamp(fraction, 1e-4F, 1 - 1e-4F); };
  return {inside(position.x), inside(position.y)};
}

std::span<const Event> ZoneCounter::update(FrameResults& frame, const Geometry& geometry, std::int64_t time,
                                           const FrameStep& step) {
  for (const Zone& zone : zones_) remove_replayed_zone(zone.name, frame);
  const std::size_t earlier_events = frame.events.size();
  for (auto& [id, track] : tracks_) track.region_id = 0;
  end_tracks(frame, [&](const TrackState& track) {
    return step.expires(track.missed ? track.seconds_unseen : 0, rules_.max_age);
  });
  for (auto& [id, track] : tracks_) {
    track.seconds_unseen += step.seconds;
    track.missed |= frame.analysed;
  }

  std::vector<Zone> pixel_zones = zones_;
  for (Zone& zone : pixel_zones)
    zone.points = in_pixels(std::move(zone.points), geometry.source.width, geometry.source.height);
  for (Object& object : frame.objects) {
    if (!is_countable(object)) continue;
    // Ignore predicted positions, because the real object may have stopped or turned.
    if (!object.predicted) update_track(object, geometry, pixel_zones, time, frame);
    add_stays(object);
  }

  // An object stays where it is until a detector says otherwise, so dwell time counts on skipped frames too.
  for (auto& [id, track] : tracks_) {
    for (std::size_t i = 0; i < zones_.size() && !track.missed; ++i) report_dwell(i, track, time, frame);
  }
  end_tracks(frame,
             [&](const TrackState& track) { return track.missed && track.seconds_unseen > rules_.max_age; });

  for (const Zone& zone : zones_) frame.zones.push_back(geometry.in_buffer(zone));
  return std::span(frame.events).subspan(earlier_events);
}

void ZoneCounter::update_track(const Object& object, const Geometry& geometry,
                               std::span<const Zone> pixel_zones, std::int64_t time, FrameResults& frame) {
  const Point position = position_of(object.bounds(), geometry);
  const auto [entry, is_new] = tracks_.try_emplace(object.track_id);
  TrackState& track = entry->second;
  const Point previous = is_new ? position : track.position;
  track.zone_states.resize(zones_.size());
  for (ZoneState& state : track.zone_states) state.seconds_inside += track.seconds_unseen;
  std::string label = has_counted_class(object) ? object.label : track.label;
  track = {object.track_id, std::move(label), position, time, std::move(track.zone_states), object.region_id};

  const Point pixel = in_pixels({position}, geometry.source.width, geometry.source.height).front();
  const Box sides = geometry.to_buffer.inverse()(object.box);
  const double margin = rules_.margin * std::max(sides.width(), sides.height());
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    const bool is_beyond_margin = distance_to(pixel_zones[i], pixel) >= margin;
    ZoneState& state = track.zone_states[i];
    if (zones_[i].kind == Zone::Kind::line) {
      state.crossings += crossings(zones_[i].points, previous, position);
      state.was_beyond_margin |= is_beyond_margin;
      if (is_beyond_margin) count_crossing(i, track, frame);
    } else if (contains(zones_[i].points, position) || (state.entered_as && !is_beyond_margin)) {
      // The margin applies only to leaving. Otherwise a narrow area could never be entered.
      enter(i, track, frame);
    } else {
      leave(i, track, frame);
    }
  }
}

void ZoneCounter::end_tracks(FrameResults& frame, const std::function<bool(const TrackState&)>& has_ended) {
  for (auto entry = tracks_.begin(); entry != tracks_.end();) {
    if (has_ended(entry->second)) {
      end_track(entry->second, frame);
      entry = tracks_.erase(entry);
    } else {
      ++entry;
    }
  }
}

void ZoneCounter::add_stays(Object& object) {
  const auto entry = tracks_.find(object.track_id);
  if (entry == tracks_.end()) return;
  TrackState& track = entry->second;
  track.region_id = object.region_id;
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    const ZoneState& state = track.zone_states[i];
    if (!state.entered_as) continue;
    object.stays.push_back({zones_[i].name, state.seconds_inside + track.seconds_unseen});
  }
}

void ZoneCounter::enter(std::size_t area, TrackState& track, FrameResults& frame) {
  ZoneState& state = track.zone_states[area];
  if (state.entered_as) return;
  state = {.entered_as = track.label};
  ++zones_[area].counts[track.label].in;
  frame.events.push_back(event("enter", area, track));
}

void ZoneCounter::report_dwell(std::size_t area, TrackState& track, std::int64_t time, FrameResults& frame) {
  ZoneState& state = track.zone_states[area];
  // The tolerance covers the rounding error in a sum of many frame intervals.
  const double seconds = state.seconds_inside + track.seconds_unseen + 1e-6;
  const bool dwells = state.entered_as && rules_.dwell_time > 0 && seconds >= rules_.dwell_time;
  if (dwells && !std::exchange(state.dwelling, true))
    frame.events.emplace_back(event("dwell", area, track)).end = time;
}

void ZoneCounter::leave(std::size_t area, TrackState& track, FrameResults& frame) {
  ZoneState& state = track.zone_states[area];
  if (!state.entered_as) return;
  ++zones_[area].counts[*state.entered_as].out;
  frame.events.push_back(event("exit", area, track));
  state = {};
}

void ZoneCounter::count_crossing(std::size_t line, TrackState& track, FrameResults& frame) {
  const int net = std::exchange(track.zone_states[line].crossings, 0);
  if (net == 0) return;
  Zone::Count& count = zones_[line].counts[track.label];
  ++(net > 0 ? count.in : count.out);
  frame.events.emplace_back(event("cross", line, track)).direction = net > 0 ? "in" : "out";
}

void ZoneCounter::end_track(TrackState& track, FrameResults& frame) {
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    leave(i, track, frame);
    // Count a track that crossed the line and then disappeared, as through a door, but not one that was
    // always within the margin.
    if (track.zone_states[i].was_beyond_margin) count_crossing(i, track, frame);
  }
}

Event ZoneCounter::event(const char* type, std::size_t zone, const TrackState& track) const {
  const ZoneState& state = track.zone_states[zone];
  const double seconds = state.entered_as ? state.seconds_inside : 0;
  return {.type = type,
          .label = zones_[zone].name,
          .start = track.seen_at - std::llround(seconds * 1e9),
          .end = track.seen_at,
          .region_id = track.region_id,
          .track_id = track.track_id,
          .object_label = state.entered_as.value_or(track.label)};
}

}  // namespace ocellus
