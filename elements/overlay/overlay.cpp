#include "elements/base/sync_element.hpp"
#include "elements/overlay/painter.hpp"
#include "elements/support/mapped_frame.hpp"

namespace ocellus {
namespace {

class Overlay : public SyncElement {
 public:
  static constexpr ElementInfo info{"overlay", "Ocellus overlay",
                                    "Draws boxes, labels, keypoints, masks and zones on YUV and RGB frames",
                                    Media::mapped_video};
  struct Settings {
    bool show_labels = true;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("show-labels", &Settings::show_labels, "Write labels and attributes, besides drawing shapes")
        .while_playing();
  }

  explicit Overlay(Settings settings) : settings_(settings) {}
  void update(Settings settings) { settings_ = settings; }

  void process(const Frame& frame) override {
    // Mapping for writing would copy a frame that a decoder or another branch still holds.
    if (frame.results().empty() && frame.results().zones.empty()) return;
    const MappedFrame picture(frame.buffer, *frame.video, GST_MAP_READWRITE);
    Canvas canvas(picture);
    paint(frame.results(), canvas, settings_.show_labels ? &lettering_ : nullptr);
  }

 private:
  Settings settings_;
  Lettering lettering_;
};

}  // namespace

ElementClass overlay_element() { return describe_element<Overlay>(); }

}  // namespace ocellus
