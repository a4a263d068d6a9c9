// ocellustrack: assigns track ids to the objects that an upstream detector found.
#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/frame_interval.hpp"
#include "elements/base/succession.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/base/upstream_results.hpp"
#include "elements/track/tracker.hpp"

namespace ocellus {
namespace {

class Track : public SyncElement {
 public:
  static constexpr ElementInfo info{"track", "Ocellus tracker",
                                    "Assigns each object an id that persists across frames", Media::video};
  using Settings = TrackerSettings;

  static void properties(PropertyTable<Settings>& table) {
    table.add("object-class", &Settings::classes, "The classes to track; by default all");
    table
        .add("threshold", &Settings::threshold,
             "Objects with a confidence above this get an id. Above half of it, they get one once they move. "
             "Below that, they can only continue a track")
        .range(0, 1);
    table.add("max-age", &Settings::max_age, "How many seconds an undetected object keeps its id")
        .range(0, 3600)
        .in(Unit::seconds);
  }

  static void declare(Contract& contract, const Settings& settings, const Settings& /*setup*/) {
    contract.needs.push_back({ResultKind::objects, "object-class", settings.classes});
    contract.tracks = settings.classes;
  }

  Track(Settings settings, GstElement* element)
      : element_(element),
        needs_own_ids_(!settings.classes.empty()),
        tracker_(std::move(settings), Log(element)),
        succession_(element) {}
  ~Track() override { succession_.leave(std::move(tracker_)); }

  void process(const Frame& frame) override {
    // The pads are linked only once frames flow.
    if (std::exchange(needs_own_ids_, false)) {
      const Ref<GstPad> sink(gst_element_get_static_pad(element_, "sink"));
      tracker_.start_ids_after(available_at(sink.get()).trackers * ids_per_tracker);
    }
    FrameStep step = interval_.step_to(frame);
    if (auto earlier = succession_.take<ObjectTracker>(frame.results(), step))
      tracker_.continue_from(std::move(*earlier));
    tracker_.update(frame.edit_results(), geometry_of(frame.buffer), step);
  }

 private:
  /// Ten trackers' ids fit the 32-bit id in a GstVideoRegionOfInterestMeta.
  static constexpr std::int64_t ids_per_tracker = 200'000'000;

  GstElement* element_;
  /// A tracker of some classes leaves an earlier tracker's ids on the others, so its own must differ.
  bool needs_own_ids_;
  ObjectTracker tracker_;
  Succession succession_;
  FrameInterval interval_;
};

}  // namespace

ElementClass track_element() { return describe_element<Track>(); }

}  // namespace ocellus
