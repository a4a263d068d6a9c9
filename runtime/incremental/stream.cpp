#include "runtime/incremental/stream.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/devices/cpu/image_to_tensor.hpp"

namespace ocellus::incremental {
namespace {

/// Above this share of a whole inference's time, the masked layers' copies cost more than the mask saves.
constexpr double max_share = 0.7;
/// The stream switches between masked and unmasked inference after this many frames in a row favour the other
/// one. Filling the caches again costs a whole inference, so a single flash must not invalidate them.
constexpr int frames_to_switch = 3;
/// How far a summary of a whole feature map may move, relative to its length, before the caches count as
/// stale.
constexpr double max_summary_drift = 0.05;
/// How many frames the ordinary plan runs for, if the summaries keep moving.
constexpr int frames_to_rest = 25;
/// The refresh goes down the image in stripes of this many lines, which is the largest stride of most models.
constexpr int stripe_height = 32;
/// The refresh computes every block once in this time.
constexpr double refresh_seconds = 5;

}  // namespace

MaskedModels::MaskedModels(const Model& model, ComputePrecision precision)
    : precision_(precision), model_(model.clone()) {}

std::shared_ptr<const MaskedModel> MaskedModels::find(const ImageTensorFormat& format) {
  const std::scoped_lock lock(mutex_);
  if (!model_) return latest_;
  const MapSize size{format.height, format.width};
  std::erase_if(by_size_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const MaskedModel> found = by_size_[size].lock();
  if (found) return found;
  const MaskedGraph graph = mask_graph(*model_, format);
  if (is_worthwhile(graph)) by_size_[size] = found = std::make_shared<MaskedModel>(graph, size, precision_);
  latest_ = found;
  if (model_->input().shape().is_static()) model_.reset();
  return found;
}

void Stream::start(MaskedModels& models, const ImageRegion& frame) {
  std::shared_ptr<const MaskedModel> model = models.find(frame.format);
  *this = {};
  placement_ = frame.placement;
  format_ = frame.format;
  model_ = std::move(model);
  detector_.emplace(placement_, MapSize{format_.height, format_.width});
}

Stream::Update Stream::prepare(MaskedModels& models, const ImageRegion& frame, double seconds,
                               const IgnoredPixels& ignored) {
  if (!detector_ || frame.placement != placement_ || frame.format != format_) start(models, frame);
  if (!model_) return {.blocks = {placement_.target}};
  const Marks marks{detector_->compare(frame.image, ignored), due_for_refresh(seconds)};
  if (is_valid_ && !marks.changed.any() && !marks.refreshed.any()) {
    for (auto& runs : work_.runs) runs.clear();
    work_.image_parts.clear();
    busy_frames_ = repeated_frames_ = 0;
    return {false, 0};
  }
  model_->plan(marks, work_);
  const bool is_busy = work_.share > max_share;
  busy_frames_ = is_busy ? busy_frames_ + 1 : 0;
  calm_frames_ = is_busy ? 0 : calm_frames_ + 1;
  if (!is_valid_) return compute_all(calm_frames_ < frames_to_switch);
  if (repeated_frames_ >= frames_to_switch) {
    repeated_frames_ = 0;
    calm_frames_ = -frames_to_rest;
    return compute_all(true);
  }
  if (is_busy) return compute_all(busy_frames_ >= frames_to_switch);

  const BlockMask computed = marks.for_stride(1);
  detector_->accept(computed);
  return {false, work_.share, computed.rectangles()};
}

Stream::Update Stream::compute_all(bool is_ordinary) {
  BlockMask all({format_.height, format_.width});
  all.mark_all();
  detector_->accept(all);
  is_valid_ = false;
  if (!is_ordinary) model_->plan({all, all}, work_);
  return {is_ordinary, 1, all.rectangles()};
}

BlockMask Stream::due_for_refresh(double seconds) {
  // Deep layers respond to the image a little way into the padding too.
  const PixelRect& target = placement_.target;
  const int top = std::max(target.y - stripe_height / 2, 0) / stripe_height;
  const int end = std::min(target.y + target.height + stripe_height / 2, format_.height);
  const int stripes = (end - 1) / stripe_height + 1 - top;
  // Refresh at most an eighth of the image per frame. At a low frame rate a whole refresh then takes longer.
  const double elapsed =
      std::clamp((seconds - std::exchange(seconds_, seconds)) / refresh_seconds, 0.0, 0.125);
  BlockMask due({format_.height, format_.width});
  for (due_stripes_ += elapsed * stripes; due_stripes_ >= 1; --due_stripes_) {
    due.mark({target.x - stripe_height / 2, (top + next_stripe_) * stripe_height,
              target.width + stripe_height, stripe_height});
    next_stripe_ = (next_stripe_ + 1) % stripes;
  }
  return due;
}

Stream::Update Stream::run(const ImageRegion& frame, Update update, const Tensor& input, Tensors outputs) {
  const bool computes_all = !is_valid_;
  infer(frame, input, outputs);
  if (!computes_all) {
    // A summary may scale every pixel of later layers, or be the result itself. It then counts the small
    // errors of all the pixels that were not computed.
    repeated_frames_ = have_summaries_moved() ? repeated_frames_ + 1 : 0;
    if (repeated_frames_ == 0) return update;
    const double wasted = update.share;
    update = compute_all(false);
    update.share += wasted;
    infer(frame, input, outputs);
  }
  full_summaries_.clear();
  for (const Tensor& summary : caches_->summaries) full_summaries_.push_back(summary.to_vector<float>());
  return update;
}

bool Stream::have_summaries_moved() const {
  return !std::ranges::equal(caches_->summaries, full_summaries_, [](const Tensor& now, const auto& before) {
    double distance = 0;
    double length = 0;
    for (auto old = before.begin(); const double value : now.values<float>()) {
      distance += (value - *old) * (value - *old);
      length += value * value;
      ++old;
    }
    return distance <= max_summary_drift * max_summary_drift * length;
  });
}

void Stream::infer(const ImageRegion& frame, const Tensor& input, Tensors outputs) {
  is_valid_ = false;
  if (!caches_) caches_ = model_->make_caches();
  ImageTensorFormat format = format_;
  format.channels_last = true;
  input.set_shape({1, format.height, format.width, format.channels()});
  update_tensor(frame.image, placement_, format, work_.image_parts, input.data<float>());
  model_->run(work_, input, *caches_, outputs);
  is_valid_ = true;
}

}  // namespace ocellus::incremental
