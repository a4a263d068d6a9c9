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
  struct Settings : HidingRules, Obscuring {
    Yaml areas;
  };
  struct Setup {
    std::vector<Zone> areas;
    /// Nothing if only the areas are hidden.
    std::optional<Sightings> objects;
    Obscuring how;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("object-class", &Settings::classes,
              "The labels to hide. If empty, every object, or none when there are areas");
    table.add("areas", &Settings::areas,
              "Polygons to hide always, as {window: [[x, y], ...]} with x and y from 0 to 1");
    table.add("method", &Settings::method, "What is left in their place").one_of({"blur", "pixelate"});
    table.add("cells", &Settings::cells, "How many patches of colour are left along the longer side")
        .range(1, 64);
    table.add("margin", &Settings::margin, "The share of an object's size that is added beyond each edge")
        .range(0, 10);
    table
        .add("hold", &Settings::hold,
             "For how many seconds an object stays covered after it was seen. With no analysed frame for "
             "that long, the whole frame is")
        .range(0, 3600);
  }

  static Setup prepare(const Settings& settings) {
    Setup setup{.areas = read_zones(settings.areas, Zone::Kind::area),
                .how = {settings.method, settings.cells}};
    if (setup.areas.empty() || !settings.classes.empty()) setup.objects.emplace(settings);
    return setup;
  }

  Redact(Setup setup, GstElement* element)
      : setup_(std::move(setup)),
        element_(element),
        detector_(element,
                  "no frame has come with a detector's results, so whole frames are covered; put "
                  "ocellusdetect before this") {}

  void process(const Frame& frame) override {
    const std::vector<std::vector<Point>> polygons = polygons_for(frame);
    // Mapping for writing would copy a frame that a decoder or another branch still holds.
    if (polygons.empty()) return;
    const MappedFrame picture(frame.buffer, *frame.video, GST_MAP_READWRITE);
    const Canvas canvas(picture);
    for (const std::vector<Point>& polygon : polygons) obscure(canvas, polygon, setup_.how);
  }

 private:
  std::vector<std::vector<Point>> polygons_for(const Frame& frame) {
    const FrameResults& results = frame.results();
    std::vector<std::vector<Point>> polygons;
    for (const Zone& area : setup_.areas) {
      polygons.push_back(in_pixels(area.points, results.width, results.height));
    }
    if (!setup_.objects) return polygons;
    if (frame.restarts) expect_results_in_place(element_);
    if (results.analysed) detector_.note(results.searched || !results.objects.empty());
    for (const Box& cover :
         setup_.objects->update(results, interval_.seconds_before(frame), frame.restarts)) {
      const Box box = intersection(cover, Box::of({0, 0, results.width, results.height}));
      if (box.empty()) continue;
      polygons.push_back({{box.x0, box.y0}, {box.x1, box.y0}, {box.x1, box.y1}, {box.x0, box.y1}});
    }
    return polygons;
  }

  Setup setup_;
  GstElement* element_;
  MissingUpstreamWarning detector_;
  FrameInterval interval_;
};

}  // namespace

ElementClass redact_element() { return describe_element<Redact>(); }

}  // namespace ocellus
