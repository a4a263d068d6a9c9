#include "elements/inference/contracts.hpp"

#include <algorithm>

#include "elements/inference/tiles.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Whether loading the model used this key of its model card. A model with several heads has several decoder
/// sections.
bool reads_key(const LoadedModel& model, std::string_view section, const std::string& key) {
  return std::ranges::any_of(model.settings, [&](const SettingOrigin& setting) {
    return setting.key.starts_with(section) && setting.key.ends_with("." + key);
  });
}

Labels decoder_types_of(const LoadedModel& model) {
  Labels types;
  for (const SettingOrigin& setting : model.settings) {
    if (setting.key.starts_with("decoder") && setting.key.ends_with(".type"))
      types.push_back(lower_case(setting.value));
  }
  return types;
}

void declare_ignored_decoder_keys(Contract& contract, const DecoderSettings& settings,
                                  const LoadedModel& model) {
  const Labels types = decoder_types_of(model);
  const std::string reason = message("with the {} decoder of {}", join(types, " and "), model.name);
  const bool gives_classes =
      model.decoder.get().finds_objects() || std::ranges::count(types, "classification") > 0 ||
      std::ranges::count(types, "hierarchical") > 0 || std::ranges::count(types, "multi-label") > 0;
  contract.ignores_if(!reads_key(model, "decoder", "threshold"), "threshold", reason);
  contract.ignores_if(!reads_key(model, "decoder", "iou-threshold"), "iou-threshold", reason);
  contract.ignores_if(!reads_key(model, "decoder", "labels") || types == Labels{"embedding"}, "labels-file",
                      reason);
  contract.ignores_if(!gives_classes, "classes", reason);
  if (!gives_classes || !model.decoder.get().labels().empty()) return;
  for (const std::string& name : settings.classes) {
    if (Offer{.has_numbers = true}.has(name)) continue;
    contract.mistakes.push_back(
        {Effect::wrong_result, "classes", name,
         message("classes: {} has no labels, so it has no class '{}'; set labels-file, or give the number",
                 model.name, name)});
  }
}

void declare_needed_objects(Contract& contract, const RegionSettings& settings, const LoadedModel& model) {
  Need need{.property = "object-class", .names = settings.object_class};
  if (settings.inference_region == InferenceRegion::roi_list) {
    if (need.names.empty()) need.property = "inference-region";
    need.if_none = Effect::idle_step;
    need.alternative = "set inference-region=full-frame";
    contract.needs.push_back(need);
    if (model.has_state || model.image.get().frames > 0) {
      need.kind = ResultKind::tracks;
      contract.needs.push_back(need);
    }
    if (settings.reclassify_interval != 1)
      contract.needs.push_back({ResultKind::tracks, "reclassify-interval", {}, Effect::ignored_key});
  } else if (settings.gated) {
    if (need.names.empty()) need.property = "gated";
    need.alternative = "set gated=false";
    contract.needs.push_back(need);
  }
}

}  // namespace

void declare_sampling(Contract& contract, const RegionSettings& settings, const LoadedModel& model) {
  declare_needed_objects(contract, settings, model);
  const bool on_frames = settings.inference_region == InferenceRegion::full_frame;
  contract.ignores_if(on_frames, "margin", "without inference-region=roi-list");
  contract.ignores_if(on_frames && settings.reclassify_interval != 1, "reclassify-interval",
                      "without inference-region=roi-list; inference-interval skips whole frames");
  contract.ignores_if(TileGrid::parse(settings.tiles, settings.tile_overlap).count() == 1, "tile-overlap",
                      "without tiles");
  contract.ignores_if(settings.gate_timeout > 0 && !(settings.gated && on_frames), "gate-timeout",
                      "without gated and inference-region=full-frame");
  for (const char* key : {"align", "pad"})
    contract.ignores_if(!reads_key(model, "input", key), key, "without resize=letterbox");
}

void declare_decoding(Contract& contract, const DecoderSettings& settings, const LoadedModel& model) {
  if (model.decoder.get().finds_objects()) contract.gives[ResultKind::objects] = classes_of(model, settings);
  if (!model.has_registered_decoder) declare_ignored_decoder_keys(contract, settings, model);
}

Offer classes_of(const LoadedModel& model, const DecoderSettings& settings) {
  Offer all{.names = model.decoder.get().labels()};
  // With no labels, a built-in decoder names classes by number, and an application's may use any name.
  if (all.names.empty()) (model.has_registered_decoder ? all.is_open : all.has_numbers) = true;
  return all.narrowed(settings.classes, message("the `classes` of {} leave it out", model.name));
}

}  // namespace ocellus
