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
    if (frame.restarts) {
      tracker_.reset();
      previous_time_.reset();
    }
    // A timestamp that is missing, repeats or goes backward is taken to be one usual step on.
    const bool is_later = frame.time && previous_time_ && *frame.time > *previous_time_;
    const double seconds =
        is_later ? static_cast<double>(*frame.time - *previous_time_) / GST_SECOND : nominal_step(frame);
    previous_time_ = frame.time;
    tracker_.update(frame.edit_results(), seconds);
  }

 private:
  static double nominal_step(const Frame& frame) {
    const bool has_rate = frame.video != nullptr && frame.video->fps_n > 0;
    return has_rate ? static_cast<double>(frame.video->fps_d) / frame.video->fps_n : 1.0 / 25;
  }

  Tracker tracker_;
  std::optional<std::int64_t> previous_time_;
};

}  // namespace

ElementClass track_element() { return describe_element<Track>(); }

}  // namespace ocellus
