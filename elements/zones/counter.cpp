#include "elements/zones/counter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "elements/support/polygons.hpp"

namespace ocellus {
namespace {

/// A zone that was replayed from a file has no points. Counting under its name again takes its place.
void forget_replayed(const std::string& name, FrameResults& frame) {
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

bool ZoneCounter::counts(const Object& object) const {
  return object.track_id != 0 && std::isnormal(object.box.area()) &&
         (rules_.classes.empty() || std::ranges::count(rules_.classes, object.label) > 0);
}

Point ZoneCounter::position_of(const Object& object, const FrameResults& frame) const {
  const Box box = object.bounds();
  // Feet that the frame cuts off are still inside an area that reaches its edge.
  const auto share = [](float position, int side) {
    return std::clamp(position / static_cast<float>(side), 1e-4F, 1 - 1e-4F);
  };
  const float y = rules_.anchor == CountingRules::Anchor::bottom ? box.y1 : box.center().y;
  return {share(box.center().x, frame.width), share(y, frame.height)};
}

void ZoneCounter::update(FrameResults& frame, std::int64_t time, double seconds, bool restarts) {
  for (const Zone& zone : zones_) forget_replayed(zone.name, frame);
  for (auto& [track, visitor] : visitors_) {
    visitor.region_id = 0;
    visitor.seconds_unseen += seconds;
    visitor.missed |= frame.analysed;
    if (restarts) dismiss(visitor, frame);
  }
  if (restarts) visitors_.clear();

  std::vector<Zone> in_frame = zones_;
  for (Zone& zone : in_frame) zone.points = in_pixels(std::move(zone.points), frame.width, frame.height);
  for (Object& object : frame.objects) {
    if (!counts(object)) continue;
    // A prediction goes on where the object may have stopped or turned.
    if (!object.predicted) see(object, in_frame, time, frame);
    note_stays(object);
  }

  const auto has_gone = [&](const auto& entry) {
    return entry.second.missed && entry.second.seconds_unseen > rules_.max_age;
  };
  for (auto& entry : visitors_) {
    if (has_gone(entry)) dismiss(entry.second, frame);
  }
  std::erase_if(visitors_, has_gone);

  for (std::size_t i = 0; i < zones_.size(); ++i) {
    frame.zones.emplace_back(std::move(in_frame[i])).counts = zones_[i].counts;
  }
}

void ZoneCounter::see(const Object& object, std::span<const Zone> in_frame, std::int64_t time,
                      FrameResults& frame) {
  const Point position = position_of(object, frame);
  const auto [entry, is_new] = visitors_.try_emplace(object.track_id);
  Visitor& visitor = entry->second;
  const Point previous = is_new ? position : visitor.position;
  visitor.passages.resize(zones_.size());
  for (Passage& passage : visitor.passages) passage.seconds_inside += visitor.seconds_unseen;
  visitor = {object.track_id, object.label, position, time, std::move(visitor.passages), object.region_id};

  const Point pixel = in_pixels({position}, frame.width, frame.height).front();
  const double margin = rules_.margin * std::max(object.box.width(), object.box.height());
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    const bool is_clear = distance_to(in_frame[i], pixel) >= margin;
    Passage& passage = visitor.passages[i];
    if (zones_[i].kind == Zone::Kind::line) {
      passage.crossings += crossings(zones_[i].points, previous, position);
      passage.was_clear |= is_clear;
      if (is_clear) settle_crossing(i, visitor, frame);
    } else if (contains(zones_[i].points, position) || (passage.entered_as && !is_clear)) {
      // The margin is all on the outside, or a narrow area could never be entered.
      stay_in(i, visitor, frame);
    } else {
      leave(i, visitor, frame);
    }
  }
}

void ZoneCounter::note_stays(Object& object) const {
  const auto entry = visitors_.find(object.track_id);
  if (entry == visitors_.end()) return;
  const Visitor& visitor = entry->second;
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    const Passage& passage = visitor.passages[i];
    if (!passage.entered_as) continue;
    object.stays.push_back({zones_[i].name, passage.seconds_inside + visitor.seconds_unseen});
  }
}

void ZoneCounter::stay_in(std::size_t area, Visitor& visitor, FrameResults& frame) {
  Passage& passage = visitor.passages[area];
  if (!passage.entered_as) {
    passage = {.entered_as = visitor.label};
    ++zones_[area].counts[visitor.label].in;
    frame.events.push_back(event("enter", area, visitor));
  }
  // The sum of many steps may fall a hair short of what they come to.
  const bool dwells = rules_.dwell_time > 0 && passage.seconds_inside + 1e-6 >= rules_.dwell_time;
  if (dwells && !std::exchange(passage.dwelling, true)) frame.events.push_back(event("dwell", area, visitor));
}

void ZoneCounter::leave(std::size_t area, Visitor& visitor, FrameResults& frame) {
  Passage& passage = visitor.passages[area];
  if (!passage.entered_as) return;
  ++zones_[area].counts[*passage.entered_as].out;
  frame.events.push_back(event("exit", area, visitor));
  passage = {};
}

void ZoneCounter::settle_crossing(std::size_t line, Visitor& visitor, FrameResults& frame) {
  const int net = std::exchange(visitor.passages[line].crossings, 0);
  if (net == 0) return;
  Zone::Count& count = zones_[line].counts[visitor.label];
  ++(net > 0 ? count.in : count.out);
  frame.events.emplace_back(event("cross", line, visitor)).direction = net > 0 ? "in" : "out";
}

void ZoneCounter::dismiss(Visitor& visitor, FrameResults& frame) {
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    leave(i, visitor, frame);
    // One who crossed and then vanished, as through a door, has crossed. One who only ever hovered has not.
    if (visitor.passages[i].was_clear) settle_crossing(i, visitor, frame);
  }
}

Event ZoneCounter::event(const char* type, std::size_t zone, const Visitor& visitor) const {
  const Passage& passage = visitor.passages[zone];
  const double seconds = passage.entered_as ? passage.seconds_inside : 0;
  return {.type = type,
          .label = zones_[zone].name,
          .start = visitor.seen_at - std::llround(seconds * 1e9),
          .end = visitor.seen_at,
          .region_id = visitor.region_id,
          .track_id = visitor.track_id,
          .object_label = passage.entered_as.value_or(visitor.label)};
}

}  // namespace ocellus
