#include "elements/inference/sampler.hpp"

#include <algorithm>

#include "elements/support/mapped_frame.hpp"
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

void Cut::write(GstBuffer* buffer, const GstVideoInfo& video, const Tensor& input) const {
  auto* values = input.data<float>();
  if (clip.empty())
    return image_to_tensor(MappedFrame(buffer, video).view(), plan.placement, plan.format, values);
  for (const Tensor& picture : clip) values = std::ranges::copy(picture.values<float>(), values).out;
}

Sampling::Sampling(const RegionSettings& given)
    : settings(given), tiles(TileGrid::parse(given.tiles, given.tile_overlap)) {
  check(settings.object_class.empty() || on_objects() || settings.gated,
        "object-class chooses among earlier objects, so it needs inference-region=roi-list or gated=true; to "
        "report only some classes, set 'classes'");
}

Sampler::Sampler(Sampling sampling, std::shared_ptr<const LoadedModel> model, GstElement* element)
    : sampling_(std::move(sampling)),
      model_(std::move(model)),
      tracks_(
          element,
          "the model follows each object over time, but no object has a track; put ocellustrack before it") {}

void Sampler::update(Sampling sampling, std::shared_ptr<const LoadedModel> model) {
  if (model != model_) restart();
  sampling_ = std::move(sampling);
  model_ = std::move(model);
}

void Sampler::restart() {
  histories_.clear();
  last_frame_analysed_.reset();
}

bool Sampler::counts(const Object& object) const {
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

std::vector<Cut> Sampler::cut(const Frame& frame, const std::function<bool()>& overloaded) {
  if (frame.video == nullptr) fail_as(ErrorKind::format, "a buffer came before any caps");
  if (frame.restarts) restart();
  histories_.follow(frame.results());
  ++frames_;

  const std::optional<std::vector<Target>> targets = due(frame.results());
  // A frame with no objects does not use up the interval, which might otherwise never meet a detector's own.
  if (targets && targets->empty()) return {};
  std::vector<Cut> cuts = targets && !overloaded() ? cut_targets(frame, *targets) : std::vector<Cut>();
  if (cuts.empty() && analyses_whole_frame(*model_, sampling_.on_objects()))
    frame.edit_results().analysed = false;
  return cuts;
}

std::optional<std::vector<Sampler::Target>> Sampler::due(const FrameResults& results) {
  const RegionSettings& settings = sampling_.settings;
  if (last_frame_analysed_ && frames_ - *last_frame_analysed_ < settings.inference_interval)
    return std::nullopt;
  const auto opens_gate = [&](const Object& object) { return counts(object); };
  if (settings.gated && std::ranges::none_of(results.objects, opens_gate)) return std::nullopt;
  if (sampling_.on_objects()) return due_objects(results);
  return std::vector<Target>{{.rect = {0, 0, results.width, results.height}}};
}

std::vector<Sampler::Target> Sampler::due_objects(const FrameResults& results) {
  const ImageInput& input = model_->image.get();
  const bool follows_objects = model_->has_state || input.frames > 0;
  std::vector<std::pair<const Object*, PixelRect>> objects;
  bool any = false;
  bool any_tracked = false;
  for (const Object& object : results.objects) {
    const PixelRect rect = counts(object) ? with_margin(object, input.margin, results) : PixelRect();
    if (rect.width <= 0 || rect.height <= 0) continue;
    any = true;
    any_tracked |= object.track_id != 0;
    if ((object.track_id != 0 || !follows_objects) && needs_analysis(object))
      objects.emplace_back(&object, rect);
  }
  if (follows_objects && any) tracks_.note(any_tracked);

  if (const int most = sampling_.settings.max_objects; most > 0 && std::ssize(objects) > most) {
    std::ranges::sort(objects, {}, [&](const auto& entry) {
      return std::tuple(last_analysed(*entry.first), -entry.first->confidence, entry.first->region_id);
    });
    objects.resize(static_cast<std::size_t>(most));
  }
  std::vector<Target> targets;
  targets.reserve(objects.size());
  for (const auto& [object, rect] : objects) targets.push_back({object->region_id, object->track_id, rect});
  return targets;
}

std::vector<Cut> Sampler::cut_targets(const Frame& frame, const std::vector<Target>& targets) {
  last_frame_analysed_ = frames_;
  const ImageInput& input = model_->image.get();
  std::vector<Cut> cuts;
  for (const Target& target : targets) {
    if (target.track_id != 0) histories_[{target.track_id}].last_analysed = frames_;
    int tile = 0;
    for (const PixelRect& rect : sampling_.tiles.cut(target.rect)) {
      Cut cut{target.region_id, {target.track_id, tile++}, input.plan(rect)};
      if (input.frames == 0 || extend_clip(frame, cut)) cuts.push_back(std::move(cut));
    }
  }
  return cuts;
}

/// Each picture is prepared once, here, and shared by all the clips that hold it.
bool Sampler::extend_clip(const Frame& frame, Cut& cut) {
  const ImageTensorFormat& format = cut.plan.format;
  const Tensor picture = pool_.make(ElementType::f32, {format.height, format.width, format.channels()});
  cut.write(frame.buffer, *frame.video, picture);

  History& history = histories_[cut.owner];
  std::vector<Tensor>& clip = history.clip;
  if (!clip.empty() && clip.back().shape() != picture.shape()) clip.clear();
  const int frames = model_->image.get().frames;
  if (std::ssize(clip) == frames) clip.erase(clip.begin());
  clip.push_back(picture);
  if (std::ssize(clip) < frames) {
    history.last_analysed = -1;  // Still due, whatever the reclassify interval.
    return false;
  }
  cut.clip = clip;
  return true;
}

}  // namespace ocellus
