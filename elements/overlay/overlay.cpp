// ocellusoverlay: draws each frame's results on it, in place.
#include "elements/base/sync_element.hpp"
#include "elements/overlay/painter.hpp"
#include "elements/support/video/mapped_frame.hpp"

namespace ocellus {
namespace {

class Overlay : public SyncElement {
 public:
  static constexpr ElementInfo info{"overlay", "Ocellus overlay",
                                    "Draws boxes, labels, keypoints, masks and zones on YUV and RGB frames",
                                    Media::mapped_video};
  struct Settings {
    bool show_labels = true;
    bool show_blocks = false;
  };

  static void properties(PropertyTable<Settings>& table) {
    table.add("show-labels", &Settings::show_labels, "Draw labels and attributes as well as shapes")
        .while_playing();
    table.add("show-blocks", &Settings::show_blocks, "Tint the blocks that incremental inference computed")
        .while_playing();
  }

  explicit Overlay(Settings settings) : settings_(settings) {}
  void update(Settings settings) { settings_ = settings; }

  void process(const Frame& frame) override {
    // Mapping for writing would copy a frame that a decoder or another branch still holds.
    const bool shows_blocks = settings_.show_blocks && !frame.results().computed_blocks.empty();
    if (frame.results().empty() && frame.results().zones.empty() && !shows_blocks) return;
    const MappedFrame mapped(frame.buffer, *frame.video, GST_MAP_READWRITE);
    Canvas canvas(mapped);
    if (shows_blocks) paint_blocks(frame.results(), canvas);
    const std::vector<WrittenText> texts =
        paint(frame.results(), geometry_of(frame.buffer), redactions_of(frame.buffer), canvas,
              settings_.show_labels ? &text_renderer_ : nullptr);
    if (texts.empty()) return;
    std::vector<WrittenText>& written = edit_redactions(frame.buffer).texts;
    written.insert(written.end(), texts.begin(), texts.end());
  }

 private:
  Settings settings_;
  TextRenderer text_renderer_;
};

}  // namespace

ElementClass overlay_element() { return describe_element<Overlay>(); }

}  // namespace ocellus
