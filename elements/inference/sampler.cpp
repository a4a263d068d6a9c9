#include "elements/inference/sampler.hpp"

#include <algorithm>
#include <utility>

#include "elements/meta/redactions.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "models/cards/alignment.hpp"
#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"

namespace ocellus {
namespace {

PixelRect with_margin(const Object& object, float margin, const FrameResults& frame) {
  const Box box = object.bounds();
  const Box grown =
      Box::around(box.center(), box.width() * (1 + 2 * margin), box.height() * (1 + 2 * margin));
  const Box visible = intersection(grown, Box::of({0, 0, frame.width, frame.height}));
  return box.empty() || visible.empty() ? PixelRect() : visible.rounded();
}

}  // namespace

void Crop::write(GstBuffer* buffer, const GstVideoInfo& video, const Tensor& input) const {
  auto* values = input.data<float>();
  if (clip.empty()) image_to_tensor(MappedFrame(buffer, video).view(), plan.placement, plan.format, values);
  if (clip.empty() && !keypoints.empty())
    align_image(keypoints, align_points, plan.placement, plan.format, values);
  for (const Tensor& image : clip) values = std::ranges::copy(image.values<float>(), values).out;
}

Sampling::Sampling(const RegionSettings& given)
    : settings(given), tiles(TileGrid::parse(given.tiles, given.tile_overlap)) {
  check(settings.object_class.empty() || on_objects() || settings.gated,
        "object-class chooses among earlier objects, so it needs inference-region=roi-list or gated=true; to "
        "report only some classes, set 'classes'");
}

void Sampling::expect_objects_to_limit() const {
  check(settings.max_objects == 0 || on_objects(),
        "max-objects limits the earlier objects that are analysed, so it needs inference-region=roi-list");
}

Sampler::Sampler(Sampling sampling, std::shared_ptr<const LoadedModel> model, GstElement* element)
    : sampling_(std::move(sampling)),
      model_(std::move(model)),
      log_(element),
      missing_tracker_(
          element,
          "the model follows each object over time, but no object has a track; put ocellustrack before it"),
      missing_keypoints_(
          element,
          "the model expects objects that are aligned by their keypoints, but none has as many "
          "as input.align-points; put a model that gives them before it") {}

void Sampler::update(Sampling sampling, std::shared_ptr<const LoadedModel> model) {
  if (model != model_) restart();
  sampling_ = std::move(sampling);
  model_ = std::move(model);
}

void Sampler::restart() {
  histories_.clear();
  last_frame_analysed_.reset();
}

bool Sampler::matches_class(const Object& object) const {
  const std::vector<std::string>& classes = sampling_.settings.object_class;
  return classes.empty() || std::ranges::find(classes, object.label) != classes.end();
}

std::int64_t Sampler::last_analysed(const Object& object) const {
  const History* const history = object.track_id != 0 ? histories_.find({object.track_id}) : nullptr;
  return history != nullptr ? history->last_analysed : -1;
}

bool Sampler::needs_analysis(const Object& object) const {
  const std::int64_t last = last_analysed(object);
  const int interval = sampling_.settings.reclassify_interval;
  return last < 0 || (interval != 0 && frames_ - last >= interval);
}

std::vector<Crop> Sampler::crops_for(const Frame& frame, const std::function<bool()>& overloaded) {
  if (frame.video == nullptr) fail_as(ErrorKind::format, "a buffer came before any caps");
  if (frame.restarts) restart();
  histories_.follow(frame.results());
  ++frames_;
  const FrameStep step = interval_.step_to(frame);
  seconds_since_analysis_ = step.restarts ? 0 : seconds_since_analysis_ + step.seconds;

  const std::optional<std::vector<Target>> targets = due_targets(frame.results());
  // A frame with no objects does not restart the interval. Otherwise this interval could stay out of phase
  // with the upstream detector's, and never land on a frame that has objects.
  if (targets && targets->empty()) return {};
  const bool is_overloaded = targets && overloaded();
  std::vector<Crop> crops = targets && !is_overloaded ? crop_targets(frame, *targets) : std::vector<Crop>();
  if (crops.empty() && analyses_whole_frame(*model_, sampling_.on_objects())) {
    frame.edit_results().analysed = false;
    edit_redactions(frame.buffer).is_overloaded |= is_overloaded;
  }
  return crops;
}

bool Sampler::update_gate(const FrameResults& results) {
  const bool open =
      std::ranges::any_of(results.objects, [&](const Object& object) { return matches_class(object); });
  if (std::exchange(gate_open_, open) != open)
    log_.debug("frame {}: the gate is {}", results.frame, open ? "open" : "closed");
  return open;
}

bool Sampler::has_gate_timed_out() const {
  const double timeout = sampling_.settings.gate_timeout;
  // The tolerance covers the rounding error in a sum of many frame intervals.
  return timeout > 0 && !sampling_.on_objects() && seconds_since_analysis_ + 1e-6 >= timeout;
}

std::optional<std::vector<Sampler::Target>> Sampler::due_targets(const FrameResults& results) {
  const RegionSettings& settings = sampling_.settings;
  if (last_frame_analysed_ && frames_ - *last_frame_analysed_ < settings.inference_interval)
    return std::nullopt;
  if (settings.gated && !update_gate(results) && !has_gate_timed_out()) return std::nullopt;
  if (sampling_.on_objects()) return due_objects(results);
  return std::vector<Target>{{.rect = {0, 0, results.width, results.height}}};
}

std::vector<Sampler::Target> Sampler::due_objects(const FrameResults& results) {
  const ImageInput& input = model_->image.get();
  const bool needs_tracks = model_->has_state || input.frames > 0;
  std::vector<std::pair<const Object*, PixelRect>> objects;
  bool any = false;
  bool any_tracked = false;
  for (const Object& object : results.objects) {
    const PixelRect rect = matches_class(object) ? with_margin(object, input.margin, results) : PixelRect();
    if (rect.width <= 0 || rect.height <= 0) continue;
    any = true;
    any_tracked |= object.track_id != 0;
    if ((object.track_id != 0 || !needs_tracks) && needs_analysis(object))
      objects.emplace_back(&object, rect);
  }
  if (needs_tracks && any) missing_tracker_.note(any_tracked);

  if (const int limit = sampling_.settings.max_objects; limit > 0 && std::ssize(objects) > limit) {
    std::ranges::sort(objects, {}, [&](const auto& entry) {
      return std::tuple(last_analysed(*entry.first), -entry.first->confidence, entry.first->region_id);
    });
    objects.resize(static_cast<std::size_t>(limit));
  }
  std::vector<Target> targets;
  targets.reserve(objects.size());
  for (const auto& [object, rect] : objects) targets.push_back({object->region_id, object->track_id, rect});
  return targets;
}

std::vector<Crop> Sampler::crop_targets(const Frame& frame, const std::vector<Target>& targets) {
  last_frame_analysed_ = frames_;
  seconds_since_analysis_ = 0;
  const ImageInput& input = model_->image.get();
  std::vector<Crop> crops;
  for (const Target& target : targets) {
    if (target.track_id != 0) histories_[{target.track_id}].last_analysed = frames_;
    int tile = 0;
    for (const PixelRect& rect : sampling_.tiles.tiles_of(target.rect)) {
      Crop crop{target.region_id, {target.track_id, tile++}, input.plan(rect)};
      if (!input.align_points.empty()) add_alignment(frame.results().find(target.region_id), crop);
      if (input.frames == 0 || extend_clip(frame, crop)) crops.push_back(std::move(crop));
    }
  }
  return crops;
}

void Sampler::add_alignment(const Object* object, Crop& crop) {
  const std::vector<Point>& reference = model_->image.get().align_points;
  const bool has_keypoints = object != nullptr && object->description.keypoints.size() == reference.size();
  missing_keypoints_.note(has_keypoints);
  if (!has_keypoints) return;
  crop.align_points = reference;
  for (const Keypoint& keypoint : object->description.keypoints) crop.keypoints.push_back(keypoint.position);
}

/// Appends the frame to the crop's clip, and returns true if the clip is full. Each frame is preprocessed
/// once, here, and shared by all the clips that contain it.
bool Sampler::extend_clip(const Frame& frame, Crop& crop) {
  const ImageTensorFormat& format = crop.plan.format;
  const Tensor image = pool_.make(ElementType::f32, {format.height, format.width, format.channels()});
  crop.write(frame.buffer, *frame.video, image);

  History& history = histories_[crop.state_key];
  std::vector<Tensor>& clip = history.clip;
  if (!clip.empty() && clip.back().shape() != image.shape()) clip.clear();
  const int frames = model_->image.get().frames;
  if (std::ssize(clip) == frames) clip.erase(clip.begin());
  clip.push_back(image);
  if (std::ssize(clip) < frames) {
    history.last_analysed = -1;  // Still due, whatever the reclassify interval.
    return false;
  }
  crop.clip = clip;
  return true;
}

}  // namespace ocellus
