#include <cmath>

#include "elements/base/frame_interval.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/support/missing_upstream_warning.hpp"
#include "elements/support/polygons.hpp"
#include "elements/zones/counter.hpp"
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
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("areas", &Settings::areas,
              "Polygons by name, as {bay: [[x, y], ...]} with x and y from 0 to 1");
    table.add("lines", &Settings::lines,
              "Lines by name, likewise. Going along one from its first point, \"in\" is from left to right");
    table.add("object-class", &Settings::classes, "The labels to count; all of them if empty");
    table.add("anchor", &Settings::anchor, "Which point of its box says where an object is")
        .one_of({"bottom", "center"});
    table
        .add("margin", &Settings::margin,
             "How far beyond a line, or outside an area, an object must get, in lengths of its longer side")
        .range(0, 10);
    table
        .add("dwell-time", &Settings::dwell_time,
             "Report an object once it has been in an area for this many seconds; 0 never does")
        .range(0, 1e7);
    table.add("max-age", &Settings::max_age, "After how many seconds an object that is not seen has left")
        .range(0, 3600);
  }

  static ZoneCounter prepare(const Settings& settings) {
    std::vector<Zone> zones = read_zones(settings.areas, Zone::Kind::area);
    for (Zone& line : read_zones(settings.lines, Zone::Kind::line)) {
      check(settings.areas.find(line.name) == nullptr, "'{}' names both an area and a line", line.name);
      zones.push_back(std::move(line));
    }
    return {std::move(zones), settings};
  }

  Zones(ZoneCounter counter, GstElement* element)
      : counter_(std::move(counter)),
        tracks_(element, "no object has had a track, so none is counted; put ocellustrack before this") {}

  void process(const Frame& frame) override {
    const double seconds = interval_.seconds_before(frame);
    time_ = frame.time.value_or(time_ + std::llround(seconds * 1e9));
    FrameResults& results = frame.edit_results();
    // A tracker gives no id to a doubtful object, so only the others tell whether there is one.
    for (const Object& object : results.objects) {
      if (object.track_id != 0 || object.confidence > 0.7F) tracks_.note(object.track_id != 0);
    }
    counter_.update(results, time_, seconds, frame.restarts);
  }

 private:
  ZoneCounter counter_;
  MissingUpstreamWarning tracks_;
  FrameInterval interval_;
  std::int64_t time_ = 0;
};

}  // namespace

ElementClass zones_element() { return describe_element<Zones>(); }

}  // namespace ocellus
