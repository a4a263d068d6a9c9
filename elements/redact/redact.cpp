// ocellusredact: blurs or pixelates objects and fixed areas. When it has no recent detector results, it
// covers the whole frame rather than risk showing an object.
#include "elements/base/frame_interval.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/redact/blur.hpp"
#include "elements/redact/redaction_tracker.hpp"
#include "elements/redact/upstream.hpp"
#include "elements/support/mapped_frame.hpp"
#include "elements/support/missing_upstream_warning.hpp"
#include "elements/support/polygons.hpp"

namespace ocellus {
namespace {

class Redact : public SyncElement {
 public:
  static constexpr ElementInfo info{"redact", "Ocellus redactor",
                                    "Blurs or pixelates objects and fixed areas", Media::mapped_video};
  struct Settings : RedactionRules, RedactionStyle {
    Yaml areas;
  };
  struct Setup {
    std::vector<Zone> areas;
    /// Empty if only the fixed areas are redacted.
    std::optional<RedactionTracker> objects;
    RedactionStyle style;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("object-class", &Settings::classes,
              "The classes to redact. By default every object is redacted, or none if areas is set");
    table.add("areas", &Settings::areas,
              "Polygons to redact in every frame, as {window: [[x, y], ...]} with x and y from 0 to 1");
    table.add("method", &Settings::method, "How objects and areas are redacted").one_of({"blur", "pixelate"});
    table
        .add("cells", &Settings::cells,
             "The number of blur or pixelation cells along a region's longer side; fewer cells hide more")
        .range(1, 64);
    table.add("margin", &Settings::margin, "The fraction of an object's size to add on each side of its box")
        .range(0, 10);
    table
        .add("hold", &Settings::hold,
             "How many seconds an object stays covered after its last detection. If no frame is analysed for "
             "that long, the whole frame is covered")
        .range(0, 3600);
  }

  static Setup prepare(const Settings& settings) {
    Setup setup{.areas = read_zones(settings.areas, Zone::Kind::area),
                .style = {settings.method, settings.cells}};
    if (setup.areas.empty() || !settings.classes.empty()) setup.objects.emplace(settings);
    return setup;
  }

  Redact(Setup setup, GstElement* element)
      : setup_(std::move(setup)),
        element_(element),
        log_(element),
        missing_detector_(element,
                          "no frame has come with a detector's results, so whole frames are covered; put "
                          "ocellusdetect before this") {}

  void process(const Frame& frame) override {
    const std::vector<std::vector<Point>> polygons = polygons_for(frame);
    // Mapping for writing would copy a frame that a decoder or another branch still holds.
    if (polygons.empty()) return;
    const MappedFrame mapped(frame.buffer, *frame.video, GST_MAP_READWRITE);
    const Canvas canvas(mapped);
    for (const std::vector<Point>& polygon : polygons) redact_polygon(canvas, polygon, setup_.style);
  }

 private:
  std::vector<std::vector<Point>> polygons_for(const Frame& frame) {
    const FrameResults& results = frame.results();
    std::vector<std::vector<Point>> polygons;
    for (const Zone& area : setup_.areas) {
      polygons.push_back(in_pixels(area.points, results.width, results.height));
    }
    if (!setup_.objects) return polygons;
    if (frame.restarts) check_no_transform_since_detection(element_);
    if (results.analysed) missing_detector_.note(results.searched || !results.objects.empty());
    const std::vector<Box> covers =
        setup_.objects->update(results, interval_.seconds_before(frame), frame.restarts);
    log_whole_frame_change(results.frame);
    for (const Box& cover : covers) {
      const Box box = intersection(cover, Box::of({0, 0, results.width, results.height}));
      if (box.empty()) continue;
      polygons.push_back({{box.x0, box.y0}, {box.x1, box.y0}, {box.x1, box.y1}, {box.x0, box.y1}});
    }
    return polygons;
  }

  void log_whole_frame_change(std::int64_t frame) {
    if (covers_whole_frame_ == setup_.objects->covers_whole_frame()) return;
    covers_whole_frame_ = !covers_whole_frame_;
    if (covers_whole_frame_) {
      log_.info("frame {}: no recent detector results, so whole frames are covered", frame);
    } else {
      log_.info("frame {}: detector results arrived, so whole frames are no longer covered", frame);
    }
  }

  Setup setup_;
  GstElement* element_;
  Log log_;
  MissingUpstreamWarning missing_detector_;
  FrameInterval interval_;
  bool covers_whole_frame_ = false;
};

}  // namespace

ElementClass redact_element() { return describe_element<Redact>(); }

}  // namespace ocellus
