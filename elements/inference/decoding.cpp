#include "elements/inference/decoding.hpp"

#include <algorithm>
#include <map>

#include "elements/inference/tiles.hpp"
#include "models/results/editing.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Keeps the `count` most confident objects, best first. Of two with the same confidence, the earlier wins.
void keep_most_confident(std::vector<Object>& objects, std::size_t count) {
  std::multimap<float, Object*, std::greater<>> ranking;
  for (Object& object : objects) ranking.emplace(object.confidence, &object);
  std::vector<Object> kept;
  for (auto next = ranking.begin(); next != ranking.end() && kept.size() < count; ++next)
    kept.push_back(std::move(*next->second));
  objects = std::move(kept);
}

}  // namespace

Decoding::Decoding(const LoadedModel& model, const DecoderSettings& settings)
    : model_(model.name),
      decoder_(model.decoder.value),
      thresholds_{std::optional<float>(settings.threshold), std::optional<float>(settings.iou_threshold)},
      classes_(settings.classes) {
  const Labels labels = model.decoder.get().labels();
  for (const std::string& name : classes_) {
    if (labels.empty() || std::ranges::find(labels, name) != labels.end()) continue;
    fail("classes: {} has no class '{}'; {}", model_, name, suggestion(name, labels));
  }
}

RegionResult Decoding::decode(int region_id, const Sample& sample) const {
  Decoded decoded =
      with_context([&] { return model_; }, [&] { return decoder_->decode(sample, thresholds_); });
  if (!classes_.empty()) {
    const auto unwanted = [&](const std::string& label) {
      return std::ranges::find(classes_, label) == classes_.end();
    };
    std::erase_if(decoded.objects, [&](const Object& object) { return unwanted(object.label); });
    std::erase_if(decoded.description.attributes, [&](const Attribute& attribute) {
      return attribute.label_id && unwanted(attribute.label);
    });
  }
  return {region_id, sample.placement.source, std::move(decoded), decoder_->finds_objects()};
}

void attach_results(std::vector<RegionResult> region_results, FrameResults& results, std::size_t max_objects,
                    const PlacedFilter* filter) {
  for (auto result = region_results.begin(); result != region_results.end();) {
    const int region_id = result->region_id;
    Object* const parent = results.find(region_id);
    std::vector<TileObjects> tiles;
    for (; result != region_results.end() && result->region_id == region_id; ++result) {
      tiles.push_back({result->source, std::move(result->decoded.objects)});
      std::ranges::copy(result->computed_blocks, std::back_inserter(results.computed_blocks));
      results.searched |= region_id == 0 && result->from_detector;
      if (region_id == 0)
        update(results.description, std::move(result->decoded.description));
      else if (parent != nullptr)
        update(parent->description, std::move(result->decoded.description));
    }
    // An application may have removed the object since its tensor was created.
    if (region_id != 0 && parent == nullptr) continue;
    std::vector<Object> objects = merge_tiles(std::move(tiles));
    if (filter != nullptr)
      std::erase_if(objects, [&](const Object& object) { return !filter->keeps(object); });
    if (max_objects != 0 && objects.size() > max_objects) keep_most_confident(objects, max_objects);
    for (Object& object : objects) {
      object.parent_id = region_id;
      results.add(std::move(object));
    }
  }
}

}  // namespace ocellus
