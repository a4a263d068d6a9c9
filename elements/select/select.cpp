// ocellusselect: passes on only the frames that have certain events, with only those events. A pipeline file
// puts it in front of an output that has the key `events`, unless the output's element has that property.
//
//   gst-launch-1.0 ... ! ocelluszones ... ! ocellusselect events=cross ! jpegenc ! multifilesink
#include <algorithm>
#include <utility>

#include "elements/base/contract.hpp"
#include "elements/base/sync_element.hpp"
#include "models/results/events.hpp"

namespace ocellus {
namespace {

class Select : public SyncElement {
 public:
  static constexpr ElementInfo info{"select", "Ocellus event selector",
                                    "Drops the frames that have none of the wanted events, and other events",
                                    Media::any};
  struct Settings {
    std::vector<std::string> events;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("events", &Settings::events,
              "Pass on only events with one of these types or labels; by default all");
  }

  static void declare(Contract& contract, const Settings& settings, const Settings& /*setup*/) {
    contract.needs.push_back({ResultKind::events, "events", settings.events, Effect::idle_step});
    contract.needs.back().takes_camera_events = true;
  }

  explicit Select(Settings settings) : events_(std::move(settings.events)) {}

  void process(const Frame& frame) override {
    if (passes(frame.results())) keep_selected_events(frame.edit_results(), events_);
  }

  bool passes(const FrameResults& results) const override { return has_selected_event(results, events_); }

 private:
  const std::vector<std::string> events_;
};

}  // namespace

ElementClass select_element() { return describe_element<Select>(); }

}  // namespace ocellus
