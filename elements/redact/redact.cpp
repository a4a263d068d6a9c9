// ocellusredact: blurs or pixelates objects and fixed areas. When it has no recent detector results, or
// cannot tell where they lie in the frame, it covers the whole frame rather than risk showing an object.
#include <array>
#include <set>
#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/frame_interval.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/meta/redactions.hpp"
#include "elements/redact/blur.hpp"
#include "elements/redact/change_finder.hpp"
#include "elements/redact/redaction_tracker.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "elements/support/video/polygons.hpp"

namespace ocellus {
namespace {

class Redact : public SyncElement {
 public:
  static constexpr ElementInfo info{"redact", "Ocellus redactor",
                                    "Blurs or pixelates objects and fixed areas", Media::mapped_video};
  struct Settings : RedactionRules, RedactionStyle {
    Yaml areas;
  };
  /// What prepare() makes of the settings, for the constructor.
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
        .range(0, 3600)
        .in(Unit::seconds);
  }

  static Setup prepare(const Settings& settings) {
    Setup setup{.areas = read_zones(settings.areas, Zone::Kind::area),
                .style = {settings.method, settings.cells}};
    if (setup.areas.empty() || !settings.classes.empty()) setup.objects.emplace(settings);
    return setup;
  }

  static void declare(Contract& contract, const Settings& settings, const Setup& setup) {
    for (const Zone& area : setup.areas) contract.hides.areas.insert(area.name);
    for (const char* key : {"margin", "hold"})
      contract.ignores_if(!setup.objects, key, "on areas; set object-class to redact objects too");
    if (!setup.objects) return;
    // If upstream cannot detect even one of the classes, objects of that class would stay visible.
    contract.needs.push_back({.property = "object-class",
                              .names = settings.classes,
                              .if_some = Effect::wrong_result,
                              .alternative = "whole frames will be covered"});
    contract.hides.classes.insert(settings.classes.begin(), settings.classes.end());
    contract.hides.every_object = settings.classes.empty();
  }

  Redact(Setup setup, GstElement* element) : setup_(std::move(setup)), log_(element) {}

  void process(const Frame& frame) override {
    const Geometry geometry = geometry_of(frame.buffer);
    std::vector<Box> covers = object_covers(frame, geometry);
    const bool covers_all = (setup_.objects && setup_.objects->covers_whole_frame()) ||
                            (!setup_.areas.empty() && !geometry.is_known);
    log_whole_frame_change(covers_all, frame.results().frame);
    if (setup_.objects) cover_unseen_changes(frame, covers);

    Redactions& redactions = edit_redactions(frame.buffer);
    add_own_rules(redactions, covers_all);
    // Also cover the text that an earlier overlay wrote about a hidden object.
    if (!redactions.texts.empty()) {
      const std::set<int> hidden = redactions.hidden_regions(frame.results(), geometry);
      for (const WrittenText& text : redactions.texts) {
        if (hidden.contains(text.region_id)) covers.push_back(text.box);
      }
    }
    if (covers_all) covers = {geometry.buffer.box()};

    // Mapping for writing would copy a frame that a decoder or another branch still holds.
    if (covers.empty() && setup_.areas.empty()) return;
    const MappedFrame mapped(frame.buffer, *frame.video, GST_MAP_READWRITE);
    const Canvas canvas(mapped);
    for (const Zone& area : setup_.areas)
      redact_polygon(canvas, geometry.in_buffer(area).points, setup_.style);
    for (const Box& cover : covers) {
      const Box box = intersection(cover, geometry.buffer.box());
      const std::array<Point, 4> corners{
          {{box.x0, box.y0}, {box.x1, box.y0}, {box.x1, box.y1}, {box.x0, box.y1}}};
      if (!box.empty()) redact_polygon(canvas, corners, setup_.style);
    }
  }

 private:
  /// Returns the boxes to blur or pixelate so that the objects are hidden.
  std::vector<Box> object_covers(const Frame& frame, const Geometry& geometry) {
    if (!setup_.objects) return {};
    const FrameResults& results = frame.results();
    const double seconds = interval_.seconds_before(frame);
    // The boxes that are held from earlier frames are worthless once the picture has moved.
    const bool has_moved = std::exchange(to_buffer_, geometry.to_buffer) != geometry.to_buffer;
    if (geometry.has_lost_objects) return setup_.objects->update({.analysed = false}, seconds, true);
    return setup_.objects->update(results, seconds, frame.restarts || has_moved);
  }

  /// An object may come into view on a frame that an overloaded detector skips.
  void cover_unseen_changes(const Frame& frame, std::vector<Box>& covers) {
    const bool is_overloaded = redactions_of(frame.buffer).is_overloaded;
    // A detector is only ever overloaded on a live source, and only live frames have a `run` id.
    const bool is_reference = frame.results().analysed && !frame.results().run.empty();
    if (!is_overloaded && !is_reference) return;
    const MappedFrame mapped(frame.buffer, *frame.video);
    const Canvas pixels(mapped);
    if (!is_overloaded) return changes_.remember(pixels);
    for (const Box& change : changes_.changes_in(pixels)) covers.push_back(change);
  }

  /// Records on the frame what this element hides, so that an overlay writes no text about it.
  void add_own_rules(Redactions& redactions, bool covers_all) const {
    redactions.covers_whole_frame |= covers_all;
    redactions.areas.insert(redactions.areas.end(), setup_.areas.begin(), setup_.areas.end());
    if (!setup_.objects) return;
    const std::vector<std::string>& classes = setup_.objects->rules().classes;
    redactions.covers_every_class |= classes.empty();
    redactions.classes.insert(classes.begin(), classes.end());
  }

  void log_whole_frame_change(bool covers_all, std::int64_t frame) {
    if (std::exchange(covers_whole_frame_, covers_all) == covers_all) return;
    if (covers_all) {
      log_.info("frame {}: no recent detector results, or no known geometry, so whole frames are covered",
                frame);
    } else {
      log_.info("frame {}: detector results arrived, so whole frames are no longer covered", frame);
    }
  }

  Setup setup_;
  Log log_;
  FrameInterval interval_;
  ChangeFinder changes_;
  Transform to_buffer_;
  bool covers_whole_frame_ = false;
};

}  // namespace

ElementClass redact_element() { return describe_element<Redact>(); }

}  // namespace ocellus
