// The inference job of ocellusdetect and ocellusclassify, from a frame's pixels to a decoded result.
#pragma once

#include "elements/inference/decoding.hpp"
#include "elements/inference/model_element.hpp"
#include "elements/inference/sampler.hpp"

namespace OCELLUS_PRIVATE ocellus {

class ImageJob final : public FrameJob {
 public:
  /// `seconds` is the frame's time in its stream. `filter` may be null. The job writes to `result`.
  ImageJob(Crop crop, const Frame& frame, double seconds, std::shared_ptr<const Decoding> decoding,
           std::shared_ptr<const PlacedFilter> filter, std::shared_ptr<RegionResult> result,
           std::shared_ptr<serving::State> state, std::shared_ptr<FrameTicket> ticket);

  void write_input(const Tensor& input) const override { crop_.write(buffer_.get(), video_, input); }
  std::optional<ImageRegion> image_region() const override;

  double seconds() const override { return seconds_; }
  incremental::IgnoredPixels ignored_pixels() const override;
  void note_computed(double share, std::span<const PixelRect> blocks) override;
  bool repeat_previous() override;

 private:
  void read_outputs(std::span<const Tensor> outputs) override;
  double computed_share() const override { return share_.value_or(1); }

  Crop crop_;
  /// Released before the base class's ticket, so that the buffer is writable again when its frame completes.
  Ref<GstBuffer> buffer_;
  GstVideoInfo video_;
  double seconds_;
  std::shared_ptr<const Decoding> decoding_;
  std::shared_ptr<const PlacedFilter> filter_;
  std::shared_ptr<RegionResult> result_;
  /// The fraction of the model's work that was done, and the parts of the frame that were computed anew. Both
  /// are empty unless inference is incremental, that is, skips what has not changed since earlier frames.
  std::optional<double> share_;
  std::vector<Box> blocks_;
};

}  // namespace ocellus
