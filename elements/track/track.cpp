#include "elements/base/frame_interval.hpp"
#include "elements/base/sync_element.hpp"
#include "elements/track/tracker.hpp"

namespace ocellus {
namespace {

class Track : public SyncElement {
 public:
  static constexpr ElementInfo info{"track", "Ocellus tracker",
                                    "Gives objects ids that last from frame to frame", Media::video};
  using Settings = TrackerSettings;

  static void properties(PropertyTable<Settings>& table) {
    table.add("object-class", &Settings::classes, "The labels to follow; all of them if empty");
    table
        .add("threshold", &Settings::threshold,
             "Objects more confident than this get an id. With half of it they get one once they move, and "
             "with less they only continue a track")
        .range(0, 1);
    table.add("max-age", &Settings::max_age, "For how many seconds an object that is not seen keeps its id")
        .range(0, 60);
  }

  explicit Track(Settings settings) : tracker_(std::move(settings)) {}

  void process(const Frame& frame) override {
    if (frame.restarts) tracker_.reset();
    tracker_.update(frame.edit_results(), interval_.seconds_before(frame));
  }

 private:
  Tracker tracker_;
  FrameInterval interval_;
};

}  // namespace

ElementClass track_element() { return describe_element<Track>(); }

}  // namespace ocellus
