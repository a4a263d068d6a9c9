// ocelluszones: counts tracked objects in areas and across lines, and adds an event for each change.
#include <cmath>

#include "elements/base/contract.hpp"
#include "elements/base/frame_interval.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/support/missing_upstream_warning.hpp"
#include "elements/support/video/polygons.hpp"
#include "elements/zones/counter.hpp"
#include "elements/zones/upstream_tracker.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class Zones : public SyncElement {
 public:
  static constexpr ElementInfo info{"zones", "Ocellus zones",
                                    "Counts tracked objects that enter areas, stay in them and cross lines",
                                    Media::video};
  struct Settings : CountingRules {
    Yaml areas;
    Yaml lines;
    /// The property max-age. If it is not set, the upstream tracker's is used.
    std::optional<double> own_max_age;
  };
  /// What prepare() makes of the settings, for the constructor.
  struct Setup {
    ZoneCounter counter;
    std::optional<double> max_age;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("areas", &Settings::areas,
              "Polygons by name, as {bay: [[x, y], ...]} with x and y from 0 to 1");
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
        .range(0, 1e7);
    table
        .add("max-age", &Settings::own_max_age,
             "How many seconds an object may go undetected before it counts as having left; -1 uses the "
             "tracker's max-age")
        .range(0, 3600);
  }

  static Setup prepare(const Settings& settings) {
    std::vector<Zone> zones = read_zones(settings.areas, Zone::Kind::area);
    for (Zone& line : read_zones(settings.lines, Zone::Kind::line)) {
      check(settings.areas.find(line.name) == nullptr, "'{}' names both an area and a line", line.name);
      zones.push_back(std::move(line));
    }
    return {{std::move(zones), settings}, settings.own_max_age};
  }

  static void declare(Contract& contract, const Settings& settings, const Setup& setup) {
    const bool has_areas = !settings.areas.keys.empty();
    const bool has_lines = !settings.lines.keys.empty();
    if (!has_areas && !has_lines) {
      contract.mistakes.push_back({.effect = Effect::idle_step, .text = "there are no areas and no lines"});
      return;
    }
    contract.needs = {{ResultKind::objects, "object-class", settings.classes},
                      {ResultKind::tracks, "object-class", settings.classes}};
    contract.zones = setup.counter.zones();
    contract.counts = settings.classes;
    contract.ignores_if(!has_areas, "dwell-time", "without areas");
    Offer& events = contract.gives[ResultKind::events];
    for (const char* type : {"enter", "exit"}) events.add_if(has_areas, type, "zones has no areas");
    events.add_if(has_areas && settings.dwell_time > 0, "dwell", "zones needs an area and a dwell-time");
    events.add_if(has_lines, "cross", "zones has no lines");
    for (const Yaml* zones : {&settings.areas, &settings.lines}) {
      for (const Yaml& name : zones->keys) events.names.push_back(name.scalar);
    }
  }

  Zones(Setup setup, GstElement* element)
      : counter_(std::move(setup.counter)),
        max_age_(setup.max_age),
        element_(element),
        log_(element),
        missing_tracker_(element,
                         "no object has had a track, so none is counted; put ocellustrack before this") {}

  void process(const Frame& frame) override {
    const FrameStep step = interval_.step_to(frame);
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
    for (const Event& event : counter_.update(results, geometry_of(frame.buffer), time_, step)) {
      log_.debug("frame {}: track {} ({}): {} '{}'{}{}", results.frame, event.track_id, event.object_label,
                 event.type, event.label, event.direction.empty() ? "" : " ", event.direction);
    }
  }

 private:
  ZoneCounter counter_;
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
