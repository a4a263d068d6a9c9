// ocellusclip: copies the source's compressed video around each event to a file, with no re-encoding.
//
//   gst-launch-1.0 -e ocellussrc uri=rtsp://camera/stream ! ocellusdetect model=yolox-nano ! ocellustrack
//     ! ocelluszones lines='{door: [[0.5, 0], [0.5, 1]]}' ! ocellusclip path='{event-id}.mp4' ! fakesink
#include "elements/base/contract.hpp"
#include "elements/packets/copy_element.hpp"

namespace ocellus {
namespace {

class Clip : public CopyElement {
 public:
  static constexpr ElementInfo info{
      "clip", "Ocellus clips", "Copies the source's H.264, H.265 or Motion JPEG around each event to a file",
      Media::any};
  struct Settings : CopySettings {};

  static void properties(PropertyTable<Settings>& table) {
    table
        .add("path", &Settings::path,
             "An .mp4 or .mkv file, in which {event-id}, {time}, {date}, {stream}, {type} and {label} are "
             "filled in")
        .fills({"event-id", "time", "date", "stream", "type", "label"})
        .require();
    table.add("events", &Settings::events,
              "Save only events with one of these types or labels; by default all");
    table.add("before", &Settings::before, "Seconds of video before the event")
        .in(Unit::seconds)
        .range(0, 3600);
    table.add("after", &Settings::after, "Seconds of video after the event").in(Unit::seconds).range(0, 3600);
    table.include<CopySettings>();
  }

  static CopyPlan prepare(const Settings& settings) { return CopyPlan(settings); }

  static void declare(Contract& contract, const Settings& settings, const CopyPlan& /*setup*/) {
    contract.needs.push_back({ResultKind::events, "events", settings.events, Effect::idle_step});
  }

  using CopyElement::CopyElement;
};

}  // namespace

ElementClass clip_element() { return describe_element<Clip>(); }

}  // namespace ocellus
