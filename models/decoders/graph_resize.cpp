#include "models/decoders/graph_resize.hpp"

#include <algorithm>

namespace ocellus {
namespace {

struct GraphResize {
  int width;
  int height;
  Fit fit;
  Align align;
};

class AfterGraphResize final : public Decoder {
 public:
  AfterGraphResize(DecoderPtr decoder, GraphResize resize) : decoder_(std::move(decoder)), resize_(resize) {}

  bool finds_objects() const override { return decoder_->finds_objects(); }
  Labels labels() const override { return decoder_->labels(); }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    if (sample.width == resize_.width && sample.height == resize_.height)
      return decoder_->decode(sample, thresholds);
    const Placement second =
        place({0, 0, sample.width, sample.height}, resize_.width, resize_.height, resize_.fit, resize_.align);
    // The part of the input that shows the frame and that the graph keeps, at each end of both resizings.
    const Box shown = intersection(Box::of(sample.placement.target), Box::of(second.source));
    const Placement both{to_frame(sample.placement, shown).rounded(),
                         to_frame({second.target, second.source}, shown).rounded()};
    if (std::min({both.source.width, both.source.height, both.target.width, both.target.height}) <= 0)
      return {};
    return decoder_->decode({sample.outputs, both, resize_.width, resize_.height}, thresholds);
  }

 private:
  DecoderPtr decoder_;
  GraphResize resize_;
};

}  // namespace

DecoderPtr make_decoder_after_graph_resize(std::vector<Settings>& sections, ModelOutputs outputs) {
  Settings& settings = sections.front();
  if (!settings.has("graph-width")) return make_decoder(sections, outputs);
  const GraphResize resize{
      settings.integer("graph-width", 0, 1, ImageView::max_side),
      settings.integer("graph-height", 0, 1, ImageView::max_side),
      static_cast<Fit>(settings.get("graph-resize", "stretch").choice({"stretch", "letterbox", "crop"})),
      static_cast<Align>(settings.get("graph-align", "center").choice({"center", "top-left"}))};
  outputs.width = resize.width;
  outputs.height = resize.height;
  return std::make_unique<AfterGraphResize>(make_decoder(sections, outputs), resize);
}

}  // namespace ocellus
