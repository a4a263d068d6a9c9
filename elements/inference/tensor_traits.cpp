#include "elements/inference/tensor_traits.hpp"

#include <array>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Rounds to four digits, as cards and metadata give the same constants with different precision.
std::string channel_values(const std::array<float, 3>& values) {
  return message("{:.4g},{:.4g},{:.4g}", values[0], values[1], values[2]);
}

template <class Enum, std::size_t size>
std::string word_for(Enum value, const std::array<const char*, size>& words) {
  return words.at(static_cast<std::size_t>(value));
}

}  // namespace

TensorTraits input_traits(const LoadedModel& model, const InputSettings& settings) {
  TensorTraits traits{model.name, model.file};
  if (!model.image) return traits;
  const ImageInput& image = model.image.get();
  const ImageTensorFormat& format = image.format;
  const auto add_if = [&](bool condition, const char* key, const std::string& value) {
    if (condition) traits.values[key] = value;
  };
  add_if(settings.color.empty(), "color", word_for(format.color, std::array{"RGB", "BGR", "GRAY"}));
  add_if(settings.mean.empty(), "mean", channel_values(format.mean));
  add_if(settings.scale.empty(), "scale", channel_values(format.scale));
  add_if(settings.resize.empty(), "resize", word_for(image.fit, std::array{"stretch", "letterbox", "crop"}));
  constexpr std::array filters{"bilinear", "bicubic", "nearest", "lanczos"};
  traits.values["interpolation"] = word_for(format.resampling.interpolation, filters);
  traits.values["antialias"] = format.resampling.antialias ? "true" : "false";
  add_if(settings.resize.empty(), "crop-fraction", message("{}", image.crop_fraction));
  add_if(settings.resize.empty(), "shortest-edge", std::to_string(image.shortest_edge));
  add_if(format.width > 0, "width", std::to_string(format.width));
  add_if(format.height > 0, "height", std::to_string(format.height));
  traits.values["layout"] = format.channels_last ? "channels last" : "channels first";
  traits.values["frames"] = std::to_string(image.frames);
  return traits;
}

TensorTraits output_traits(const LoadedModel& model, const DecoderSettings& settings) {
  TensorTraits traits{model.name, model.file};
  traits.values["number of outputs"] = std::to_string(model.output_names.size());
  for (std::size_t i = 0; i < model.output_names.size(); ++i)
    traits.values[message("place of the output '{}'", model.output_names[i])] = std::to_string(i + 1);
  if (!model.decoder) return traits;
  const auto is_overridden = [&](const std::string& key) {
    return settings.decoder.is_map() ? settings.decoder.find(key) != nullptr
                                     : key == "type" && settings.decoder.is_scalar();
  };
  const Labels labels =
      settings.labels_file.empty() && !is_overridden("labels") ? model.decoder.get().labels() : Labels();
  for (std::size_t i = 0; i < labels.size(); ++i) traits.values[message("class {}", i)] = labels[i];
  for (const SettingOrigin& setting : model.settings) {
    for (const std::string key : {"type", "coordinates", "blank", "anchors", "masks", "strides"}) {
      if (!setting.key.starts_with("decoder") || !setting.key.ends_with("." + key) || is_overridden(key))
        continue;
      std::string& value = traits.values[setting.key] = lower_case(setting.value);
      std::erase_if(value, [](char each) { return each == ' ' || each == '[' || each == ']'; });
    }
  }
  return traits;
}

}  // namespace ocellus
