// ocelluszones: counts tracked objects in areas and across lines, and adds an event for each change.
#include <algorithm>
#include <cmath>
#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/frame_interval.hpp"
#include "elements/base/step_state.hpp"
#include "elements/base/succession.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/support/missing_upstream_warning.hpp"
#include "elements/zones/count_keeper.hpp"
#include "elements/zones/counter.hpp"
#include "elements/zones/upstream_tracker.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

void declare_needed_classes(Contract& contract, const Labels& shared,
                            const std::vector<ZoneSettings>& zones) {
  const auto own = static_cast<std::size_t>(
      std::ranges::count_if(zones, [](const ZoneSettings& each) { return each.classes.has_value(); }));
  contract.ignores_if(own == zones.size(), "object-class", "as every zone has its own");
  for (const ResultKind kind : {ResultKind::objects, ResultKind::tracks}) {
    contract.needs.push_back({kind, "object-class", own == zones.size() ? Labels() : shared});
    for (const ZoneSettings& each : zones) {
      if (!each.classes || each.classes->empty()) continue;
      contract.needs.push_back({.kind = kind,
                                .property = each.zone.kind == Zone::Kind::area ? "areas" : "lines",
                                .names = *each.classes,
                                .if_none = Effect::unused_name,
                                .entry = each.zone.name});
    }
  }
}

class Zones : public SyncElement {
 public:
  static constexpr ElementInfo info{"zones", "Ocellus zones",
                                    "Counts tracked objects that enter areas, stay in them and cross lines",
                                    Media::video};
  struct Settings : CountingRules, StateSettings {
    Yaml areas;
    Yaml lines;
    std::string reset;
    /// The property max-age. If it is not set, the upstream tracker's is used.
    std::optional<double> own_max_age;
  };
  /// What prepare() makes of the settings, for the constructor.
  struct Setup {
    Settings settings;
    std::vector<ZoneSettings> zones;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add(
        "areas", &Settings::areas,
        "Polygons by name, as {bay: [[x, y], ...]} with x and y from 0 to 1, or as {bay: {points: [...]}} "
        "with an object-class, a dwell-time or a reset of its own");
    table.add("lines", &Settings::lines,
              "Lines by name, in the same form as areas. Looking along a line from its first point, \"in\" "
              "is a crossing from left to right");
    table.add("object-class", &Settings::classes, "The classes to count; by default all");
    table.add("anchor", &Settings::anchor, "The point of an object's box that is used as its position")
        .one_of({"bottom", "center"});
    table
        .add("margin", &Settings::margin,
             "How far an object must move past a line or out of an area to be counted, as a multiple of its "
             "longer side")
        .range(0, 10);
    table
        .add("dwell-time", &Settings::dwell_time,
             "Report an object once it has been in an area for this many seconds; 0 disables this")
        .range(0, 1e7)
        .in(Unit::seconds);
    table
        .add("max-age", &Settings::own_max_age,
             "How many seconds an object may go undetected before it counts as having left; -1 uses the "
             "tracker's max-age")
        .range(0, 3600)
        .in(Unit::seconds);
    table.include<StateSettings>();
    table.add("reset", &Settings::reset,
              "Any text. The saved counts start from 0 whenever it gets a new value");
  }

  static Setup prepare(const Settings& settings) {
    std::vector<ZoneSettings> zones = read_zone_settings(settings.areas, Zone::Kind::area);
    for (ZoneSettings& line : read_zone_settings(settings.lines, Zone::Kind::line)) {
      check(settings.areas.find(line.zone.name) == nullptr, "'{}' names both an area and a line",
            line.zone.name);
      zones.push_back(std::move(line));
    }
    return {settings, std::move(zones)};
  }

  static void declare(Contract& contract, const Settings& settings, const Setup& setup) {
    const bool has_areas = !settings.areas.keys.empty();
    const bool has_lines = !settings.lines.keys.empty();
    if (!has_areas && !has_lines) {
      contract.mistakes.push_back({.effect = Effect::idle_step, .text = "there are no areas and no lines"});
      return;
    }
    declare_needed_classes(contract, settings.classes, setup.zones);
    bool has_dwell = false;
    bool shares_dwell_time = false;
    for (const ZoneSettings& each : setup.zones) {
      contract.zones.push_back({each.zone.name, each.zone.kind, each.classes.value_or(settings.classes)});
      if (each.zone.kind != Zone::Kind::area) continue;
      has_dwell |= each.dwell_time.value_or(settings.dwell_time) > 0;
      shares_dwell_time |= !each.dwell_time;
    }
    contract.ignores_if(!shares_dwell_time, "dwell-time",
                        has_areas ? "as every area has its own" : "without areas");
    Offer& events = contract.gives[ResultKind::events];
    for (const char* type : {"enter", "exit"}) events.add_if(has_areas, type, "zones has no areas");
    events.add_if(has_dwell, "dwell", "zones needs an area and a dwell-time");
    events.add_if(has_lines, "cross", "zones has no lines");
    for (const ZoneSettings& each : setup.zones) events.names.push_back(each.zone.name);
  }

  Zones(const Setup& setup, GstElement* element)
      : counter_(setup.zones, setup.settings),
        keeper_(setup.zones, setup.settings.reset, setup.settings, element),
        succession_(element),
        max_age_(setup.settings.own_max_age),
        element_(element),
        log_(element),
        missing_tracker_(element,
                         "no object has had a track, so none is counted; put ocellustrack before this") {}
  ~Zones() override {
    keeper_.finish(counter_);
    succession_.leave(std::move(counter_));
  }

  void process(const Frame& frame) override {
    FrameStep step = interval_.step_to(frame);
    // The pads are linked only once frames flow.
    if (step.restarts) {
      if (const auto max_age = max_age_ ? max_age_ : upstream_tracker_max_age(element_))
        counter_.set_max_age(*max_age);
    }
    time_ = frame.time.value_or(time_ + std::llround(step.seconds * 1e9));
    FrameResults& results = frame.edit_results();
    // A tracker gives no id to a low-confidence object, so only a confident object without an id suggests
    // that the tracker is missing.
    for (const Object& object : results.objects) {
      if (object.track_id != 0 || object.confidence > 0.7F) missing_tracker_.note(object.track_id != 0);
    }
    keeper_.restore(results, counter_);
    if (const auto earlier = succession_.take<ZoneCounter>(results, step))
      counter_.continue_from(*earlier, time_ - std::llround(step.seconds * 1e9));
    const std::span<const Event> events = counter_.update(results, geometry_of(frame.buffer), time_, step);
    for (const Event& event : events) {
      log_.debug("frame {}: track {} ({}): {} '{}'{}{}", results.frame, event.track_id, event.object_label,
                 event.type, event.label, event.direction.empty() ? "" : " ", event.direction);
    }
    keeper_.save_changes(frame, events, counter_);
  }

 private:
  ZoneCounter counter_;
  CountKeeper keeper_;
  Succession succession_;
  std::optional<double> max_age_;
  GstElement* element_;
  Log log_;
  MissingUpstreamWarning missing_tracker_;
  FrameInterval interval_;
  std::int64_t time_ = 0;
};

}  // namespace

ElementClass zones_element() { return describe_element<Zones>(); }

}  // namespace ocellus
