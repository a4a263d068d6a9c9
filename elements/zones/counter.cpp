#include "elements/zones/counter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "elements/base/step_state.hpp"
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

ZoneCounter::ZoneCounter(const std::vector<ZoneSettings>& zones, const CountingRules& rules) : rules_(rules) {
  for (const ZoneSettings& each : zones) {
    zones_.push_back(each.zone);
    zone_rules_.push_back({each.classes.value_or(rules.classes), each.dwell_time.value_or(rules.dwell_time)});
  }
}

bool ZoneCounter::ZoneRules::counts(const std::string& label) const {
  return classes.empty() || std::ranges::count(classes, label) > 0;
}

std::vector<Occupant> ZoneCounter::occupants(std::size_t area) const {
  std::vector<Occupant> found = zone_rules_[area].awaited;
  for (const auto& [id, track] : tracks_) {
    const ZoneState& state = track.zone_states[area];
    if (!state.entered_as) continue;
    found.push_back(
        {*state.entered_as, *state.position, state.seconds_inside + track.seconds_unseen, state.dwelling});
  }
  return found;
}

void ZoneCounter::restore(std::size_t zone, const SavedZone& saved) {
  for (const auto& [label, count] : saved.counts) {
    zones_[zone].counts[label].in += count.in;
    zones_[zone].counts[label].out += count.out;
  }
  zone_rules_[zone].awaited = saved.occupants;
  seconds_awaited_.reset();
}

void ZoneCounter::continue_from(const ZoneCounter& earlier, std::int64_t time) {
  // Another anchor moves every position, which could look like a crossing.
  if (earlier.rules_.anchor != rules_.anchor) return;
  const std::int64_t shift = time - earlier.time_;
  tracks_ = earlier.tracks_;
  for (auto& [id, track] : tracks_) {
    track.seen_at += shift;
    track.zone_states.assign(zones_.size(), {});
  }
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    const auto same = std::ranges::find(earlier.zones_, zones_[i].name, &Zone::name);
    if (same == earlier.zones_.end() || same->kind != zones_[i].kind) continue;
    const auto before = static_cast<std::size_t>(same - earlier.zones_.begin());
    // If the restored counts lack the occupants, as after a reset, those have to enter again.
    std::vector<Occupant>& awaited = zone_rules_[i].awaited;
    if (awaited.size() != earlier.occupants(before).size()) continue;
    awaited = earlier.zone_rules_[before].awaited;
    for (Occupant& each : awaited) {
      if (!each.exit) continue;
      each.exit->start += shift;
      each.exit->end += shift;
    }
    for (auto& [id, track] : tracks_) track.zone_states[i] = earlier.tracks_.at(id).zone_states[before];
  }
  seconds_awaited_ = earlier.seconds_awaited_;
  has_started_ = true;
}

void ZoneCounter::resume_stay(std::size_t area, ZoneState& state, Point reach, const FrameResults& frame) {
  const auto distance = [&](Point place) {
    return std::hypot((place.x - state.position->x) / reach.x, (place.y - state.position->y) / reach.y);
  };
  // The tracker may have given up on an id in an outage that is within our own max-age.
  for (auto& [id, track] : tracks_) {
    const ZoneState& other = track.zone_states[area];
    if (track.is_interrupted && other.entered_as && distance(*other.position) <= 1 &&
        std::ranges::count(frame.objects, id, &Object::track_id) == 0)
      await(area, track, 0);
  }
  std::vector<Occupant>& awaited = zone_rules_[area].awaited;
  auto found =
      std::ranges::min_element(awaited, {}, [&](const Occupant& each) { return distance(each.position); });
  if (found == awaited.end()) return;
  if (distance(found->position) <= 1) {
    state.seconds_inside = found->seconds_inside;
    state.dwelling = found->dwelling;
  } else {
    // The latest to come is the likeliest to have moved. It may be another object, so it is timed anew.
    found = std::ranges::min_element(awaited, {}, [&](const Occupant& each) {
      return std::pair(each.label != state.label, each.seconds_inside);
    });
    if (found->label != state.label) return;
    state.seconds_inside = 0;
  }
  state.entered_as = found->label;
  awaited.erase(found);
}

void ZoneCounter::advance(FrameResults& frame, std::int64_t time, const FrameStep& step) {
  const bool is_new_scene =
      step.restarts || (step.follows_outage && step.seconds > StepState::max_gap_seconds);
  // Those that are awaited on the first frame have just been restored, and timed up to it.
  if (std::exchange(has_started_, true)) {
    for (ZoneRules& zone : zone_rules_) {
      for (Occupant& each : zone.awaited) each.seconds_inside += step.seconds;
    }
    if (is_new_scene) give_up_on_awaited(frame, time);
  }
  if (seconds_awaited_ && !step.follows_outage) *seconds_awaited_ += step.seconds;

  const auto expires = [&](const TrackState& track) {
    return step.expires(track.missed ? track.seconds_unseen : 0, rules_.max_age);
  };
  for (auto& [id, track] : tracks_) {
    track.region_id = 0;
    if (is_new_scene || !expires(track)) continue;
    for (std::size_t i = 0; i < zones_.size(); ++i) {
      if (!track.zone_states[i].entered_as) continue;
      await(i, track, step.seconds);
      seconds_awaited_.reset();
    }
  }
  end_tracks(frame, expires);
  for (auto& [id, track] : tracks_) {
    track.seconds_unseen += step.seconds;
    track.missed |= frame.analysed;
    track.is_interrupted |= step.follows_outage && !is_new_scene;
  }
  if (frame.analysed && !seconds_awaited_) seconds_awaited_ = 0;
}

void ZoneCounter::await(std::size_t area, TrackState& track, double seconds) {
  ZoneState& state = track.zone_states[area];
  zone_rules_[area].awaited.push_back({*state.entered_as, *state.position,
                                       state.seconds_inside + track.seconds_unseen + seconds, state.dwelling,
                                       event("exit", area, track)});
  state = {.label = state.label, .position = state.position};
}

void ZoneCounter::give_up_on_awaited(FrameResults& frame, std::int64_t time) {
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    for (const Occupant& each : std::exchange(zone_rules_[i].awaited, {})) {
      ++zones_[i].counts[each.label].out;
      frame.events.push_back(each.exit.value_or(Event{.type = "exit",
                                                      .label = zones_[i].name,
                                                      .start = time - std::llround(each.seconds_inside * 1e9),
                                                      .end = time,
                                                      .object_label = each.label}));
    }
  }
}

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
  return std::ranges::any_of(zone_rules_, [&](const ZoneRules& zone) { return zone.counts(object.label); });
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
  time_ = time;
  advance(frame, time, step);

  std::vector<Zone> pixel_zones = zones_;
  for (Zone& zone : pixel_zones)
    zone.points = in_pixels(std::move(zone.points), geometry.source.width, geometry.source.height);
  for (Object& object : frame.objects) {
    if (!is_countable(object)) continue;
    // Ignore predicted positions, because the real object may have stopped or turned.
    if (!object.predicted) update_track(object, geometry, pixel_zones, time, frame);
    add_stays(object);
  }

  // A tracker takes a few frames to give its first ids, however short its max-age.
  constexpr double min_seconds = 2;
  if (frame.analysed && seconds_awaited_ > std::max(rules_.max_age, min_seconds))
    give_up_on_awaited(frame, time);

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
  TrackState& track = tracks_[object.track_id];
  track.zone_states.resize(zones_.size());
  for (ZoneState& state : track.zone_states) state.seconds_inside += track.seconds_unseen;
  track = {object.track_id, time, std::move(track.zone_states), object.region_id};

  const Point pixel = in_pixels({position}, geometry.source.width, geometry.source.height).front();
  const Box sides = geometry.to_buffer.inverse()(object.box);
  const float size = std::max(sides.width(), sides.height());
  const Point reach{size / 2 / geometry.source.box().width(), size / 2 / geometry.source.box().height()};
  const bool is_counted_somewhere = has_counted_class(object);
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    ZoneState& state = track.zone_states[i];
    if (zone_rules_[i].counts(object.label)) {
      state.label = object.label;
    } else if (!state.entered_as && (is_counted_somewhere || !state.position)) {
      // A class that another zone counts is a real one, whereas any other is taken for the detector's slip.
      continue;
    }
    const std::optional<Point> previous = std::exchange(state.position, position);
    const bool is_beyond_margin = distance_to(pixel_zones[i], pixel) >= rules_.margin * size;
    if (zones_[i].kind == Zone::Kind::line) {
      state.crossings += crossings(zones_[i].points, previous.value_or(position), position);
      state.was_beyond_margin |= is_beyond_margin;
      if (is_beyond_margin) count_crossing(i, track, frame);
    } else if (contains(zones_[i].points, position) || (state.entered_as && !is_beyond_margin)) {
      // The margin applies only to leaving. Otherwise a narrow area could never be entered.
      if (!previous) resume_stay(i, state, reach, frame);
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
  state = {.label = state.label, .position = state.position, .entered_as = state.label};
  ++zones_[area].counts[state.label].in;
  frame.events.push_back(event("enter", area, track));
}

void ZoneCounter::report_dwell(std::size_t area, TrackState& track, std::int64_t time, FrameResults& frame) {
  ZoneState& state = track.zone_states[area];
  // The tolerance covers the rounding error in a sum of many frame intervals.
  const double seconds = state.seconds_inside + track.seconds_unseen + 1e-6;
  const double dwell_time = zone_rules_[area].dwell_time;
  const bool dwells = state.entered_as && dwell_time > 0 && seconds >= dwell_time;
  if (dwells && !std::exchange(state.dwelling, true))
    frame.events.emplace_back(event("dwell", area, track)).end = time;
}

void ZoneCounter::leave(std::size_t area, TrackState& track, FrameResults& frame) {
  ZoneState& state = track.zone_states[area];
  if (!state.entered_as) return;
  ++zones_[area].counts[*state.entered_as].out;
  frame.events.push_back(event("exit", area, track));
  state = {.label = state.label, .position = state.position};
}

void ZoneCounter::count_crossing(std::size_t line, TrackState& track, FrameResults& frame) {
  const int net = std::exchange(track.zone_states[line].crossings, 0);
  if (net == 0) return;
  Zone::Count& count = zones_[line].counts[track.zone_states[line].label];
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
          .object_label = state.entered_as.value_or(state.label)};
}

}  // namespace ocellus
