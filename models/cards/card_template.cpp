#include "models/cards/card_template.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::string hint_for(const std::string& key) {
  static const std::map<std::string_view, std::string_view> hints{
      {"color", "RGB or BGR"},
      {"resize", "stretch, letterbox or crop"},
      {"scale", "pixels from 0 to 255 become (x - mean) / scale; 255 gives 0 to 1"},
      {"mean", "one number, or three in the model's channel order"},
      {"layout", "the order of the axes, such as NCHW or NHWC"},
      {"frames", "the number of frames in a clip"},
      {"rate", "samples per second"},
      {"window", "new samples in each inference"},
      {"labels", "a list of names, a file, or coco"},
      {"anchors", "[width, height, ...] as in training"},
      {"masks", "the anchors of each grid by index, coarsest grid first"},
      {"activation", "softmax or sigmoid"},
      {"box-format", "corners, or center for the centre and the size"},
      {"keypoints", "a count, or a list of names"}};
  const auto hint = hints.find(key);
  return std::string(hint != hints.end() ? hint->second : "see docs/cards.md");
}

std::string hint_for_type(const std::vector<std::string>& types) {
  if (types.empty()) return "see docs/decoders.md";
  // YOLOX's decoder suits only an output with one row for each grid cell, and YOLOv5 has three.
  const bool has_both = std::ranges::count(types, "yolox") > 0 && std::ranges::count(types, "yolov5") > 0;
  return message(
      "the outputs' shapes suit {}{}", join(types),
      has_both ? "; one row for each grid cell means yolox, or yolov5 if the model is YOLOv6" : "");
}

std::string card_line(const std::string& key, const std::string& hint, bool is_optional = false) {
  return message("\n  {:<14}# {}", message("{}{}:", is_optional ? "# " : "", key), hint);
}

}  // namespace

std::string card_to_fill_in(const std::filesystem::path& file, const SettingsLayer& settings,
                            const std::vector<std::string>& decoder_types) {
  std::string input;
  for (const std::string& key : settings.input.unsettled()) {
    // An input that is not known to be an image is also tried as sound.
    if (key == "rate" && settings.input.unsettled().size() > 1) continue;
    input += card_line(key, hint_for(key));
    if (key == "scale") input += card_line("mean", hint_for("mean"), true);
  }
  std::string decoder;
  if (settings.decoders.size() == 1) {
    const Settings& section = settings.decoders.front();
    for (const std::string& key : section.unsettled())
      decoder += card_line(key, key == "type" ? hint_for_type(decoder_types) : hint_for(key));
    if (!decoder.empty() && !section.has("labels") && !section.unsettled().contains("labels"))
      decoder += card_line("labels", hint_for("labels"), true);
  }
  if (input.empty() && decoder.empty()) return "";
  return message(
      "# Fill this in. Add it to your card, or save it beside the model and give its path instead.\n"
      "version: 1\nmodel: {}{}{}{}{}",
      to_string(yaml_text(file.filename().string(), "")), input.empty() ? "" : "\ninput:", input,
      decoder.empty() ? "" : "\ndecoder:", decoder);
}

}  // namespace ocellus
