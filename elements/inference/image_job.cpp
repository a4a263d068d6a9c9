#include "elements/inference/image_job.hpp"

#include "elements/support/video/mapped_frame.hpp"

namespace ocellus {
namespace {

/// A result, with the thresholds and classes that it was decoded for, which may change while playing.
struct PreviousResult {
  std::shared_ptr<const Decoding> decoding;
  RegionResult result;
};

}  // namespace

ImageJob::ImageJob(Crop crop, const Frame& frame, double seconds, std::shared_ptr<const Decoding> decoding,
                   std::shared_ptr<const PlacedFilter> filter, std::shared_ptr<RegionResult> result,
                   std::shared_ptr<serving::State> state, std::shared_ptr<FrameTicket> ticket)
    : FrameJob(crop.plan.shape, std::move(state), std::move(ticket)),
      crop_(std::move(crop)),
      buffer_(gst_buffer_ref(frame.buffer)),
      video_(*frame.video),
      seconds_(seconds),
      decoding_(std::move(decoding)),
      filter_(std::move(filter)),
      result_(std::move(result)) {}

std::optional<ImageRegion> ImageJob::image_region() const {
  if (!crop_.clip.empty() || !crop_.keypoints.empty()) return std::nullopt;
  const auto mapped = std::make_shared<const MappedFrame>(buffer_.get(), video_);
  return ImageRegion{mapped->view(), crop_.plan.placement, crop_.plan.format, mapped};
}

incremental::IgnoredPixels ImageJob::ignored_pixels() const {
  // An object that is further inside than this is far from being reported.
  constexpr double max_ignored_share = 0.8;
  if (!filter_ || filter_->ignored_pixels().empty()) return {};
  incremental::IgnoredPixels pixels{{filter_, &filter_->ignored_pixels()}};
  const auto* previous = std::any_cast<PreviousResult>(&state()->previous_result);
  if (previous == nullptr) return pixels;
  for (const Object& object : previous->result.decoded.objects) {
    if (filter_->ignored_share(object.bounds()) <= max_ignored_share)
      pixels.exceptions.push_back(object.bounds().rounded());
  }
  return pixels;
}

void ImageJob::note_computed(double share, std::span<const PixelRect> blocks) {
  share_ = share;
  blocks_.clear();
  if (share > 0) state()->previous_result.reset();
  const Placement& placement = crop_.plan.placement;
  for (const PixelRect& block : blocks) {
    const Box box = intersection(Box::of(block), Box::of(placement.target));
    if (box.empty()) continue;
    blocks_.push_back({placement.source_x(box.x0), placement.source_y(box.y0), placement.source_x(box.x1),
                       placement.source_y(box.y1)});
  }
}

bool ImageJob::repeat_previous() {
  const auto* previous = std::any_cast<PreviousResult>(&state()->previous_result);
  if (previous == nullptr || previous->decoding != decoding_) return false;
  count_inference(1);
  *result_ = previous->result;
  return true;
}

void ImageJob::read_outputs(std::span<const Tensor> outputs) {
  const ImageInput::Plan& plan = crop_.plan;
  *result_ =
      decoding_->decode(crop_.region_id, {outputs, plan.placement, plan.format.width, plan.format.height});
  if (share_) state()->previous_result = PreviousResult{decoding_, *result_};
  result_->computed_blocks = std::move(blocks_);
}

}  // namespace ocellus
