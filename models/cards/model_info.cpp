#include "models/cards/model_info.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "models/cards/graph_clues.hpp"
#include "models/cards/sources.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::string_view number_separators = " \t\n,;[]()";

std::string as_written(const Yaml& value) { return message("{} is '{}'", value.where(), value.scalar); }

void read_color(const ModelInfo& info, Settings& input) {
  const std::optional<Yaml> space = info.find("color_space");
  const std::optional<Yaml> reverse = info.find("reverse_input_channels");
  // The flag says to swap the channels of the frames that the exporter's own runtime has.
  const bool swaps = !info.is_embedded() && info.flag("reverse_input_channels");
  const std::string_view order = swaps != info.is_from_geti() ? "RGB" : "BGR";
  if (space && !info.is_embedded()) {
    constexpr std::array orders{"RGB", "BGR", "GRAY"};
    const std::string_view named = orders.at(space->choice({"RGB", "BGR", "GRAYSCALE"}));
    if (swaps && named != order)
      input.refuse("color", message("{}, but {}", as_written(*space), as_written(*reverse)));
    input.offer("color", named, space->where());
  } else if (reverse || info.is_from_geti() || info.is_embedded()) {
    input.offer("color", order, reverse ? reverse->where() : "model_info's default");
  }
}

/// Returns what pixels are divided by before the mean is subtracted. Refuses the scale if they are mapped in
/// another way.
float intensity_divisor(const ModelInfo& info, Settings& input) {
  const std::optional<Yaml> mode = info.find("intensity_mode");
  const std::optional<Yaml> type = info.find("input_dtype");
  const std::optional<Yaml> maximum = info.find("intensity_max_value");
  const bool to_unit = mode && mode->scalar == "scale_to_unit";
  if (mode && !to_unit && lower_case(mode->scalar) != "none")
    input.refuse("scale", as_written(*mode) + ", which is not supported");
  const bool has_bytes = !type || type->scalar == "u8";
  // If the whole range of a wider type is mapped to 1, so is that of a frame's 8 bits.
  if (!has_bytes && (!to_unit || maximum))
    input.refuse("scale", as_written(*type) + ", but frames have 8 bits");
  if (!to_unit) return 1;
  return maximum ? numbers_of(*maximum).front() : 255;
}

void read_mean_and_scale(const ModelInfo& info, Settings& input) {
  const float divisor = intensity_divisor(info, input);
  for (const auto& [key, info_key] : {std::pair{"mean", "mean_values"}, {"scale", "scale_values"}}) {
    std::optional<Yaml> values = info.list(info_key, number_separators);
    if (!values) continue;
    if (divisor != 1) {
      for (Yaml& value : values->items) value.scalar = message("{}", numbers_of(value).front() * divisor);
    }
    input.offer(key, *values);
  }
  if (divisor != 1) input.offer("scale", message("{}", divisor), "model_info/intensity_mode");
}

void read_resizing(const ModelInfo& info, Settings& input) {
  // Geti cuts the pictures of such a model into tiles, and it finds little in a whole frame.
  if (const auto size = info.find("tile_size")) {
    input.refuse("resize",
                 message("{}: set `tiles` to cut frames into parts of about that many pixels. No file "
                         "says how many parts that is",
                         as_written(*size)));
  }
  if (const auto resize = info.find("resize_type")) {
    constexpr std::array fits{"stretch", "crop", "letterbox", "letterbox"};
    const std::size_t kind = resize->choice({"standard", "crop", "fit_to_window", "fit_to_window_letterbox"});
    input.offer("resize", fits.at(kind), resize->where());
    input.offer("align", kind == 2 ? "top-left" : "center", resize->where());
  }
  if (const auto pad = info.find("pad_value")) input.offer("pad", *pad);
  if (const auto mode = info.find("interpolation_mode"); mode && mode->scalar != "LINEAR") {
    if (mode->scalar == "CUBIC") input.offer("interpolation", "bicubic", mode->where());
    if (mode->scalar == "NEAREST") input.offer("interpolation", "nearest", mode->where());
    input.refuse("interpolation", as_written(*mode) + ", which is not supported");
  }
  if (const auto size = info.list("reshape", number_separators); size && size->items.size() == 2) {
    input.offer("height", size->items[0]);
    input.offer("width", size->items[1]);
  }
}

/// The graph takes frames of any size, and its results refer to the size that it resizes them to. Frames are
/// given at that size, which leaves the graph's own resizing nothing to do.
void read_embedded_processing(const ModelInfo& info, SettingsLayer& layer) {
  const std::string origin = "model_info/embedded_processing";
  layer.input.offer("mean", "0", origin);
  layer.input.offer("scale", "1", origin);
  if (const auto type = info.find("input_dtype"); type && type->scalar != "u8") {
    layer.input.forget("scale");
    layer.input.refuse("scale", as_written(*type) + ", but frames have 8 bits");
  }
  const std::optional<Yaml> width = info.find("orig_width");
  const std::optional<Yaml> height = info.find("orig_height");
  if (!width || !height) return;
  layer.input.offer("width", *width);
  layer.input.offer("height", *height);
  layer.decoder().offer("graph-width", *width);
  layer.decoder().offer("graph-height", *height);
  for (const std::string key : {"resize", "align"}) {
    if (const Yaml* value = layer.input.peek(key); value != nullptr && value->is_scalar())
      layer.decoder().offer("graph-" + key, *value);
  }
}

/// Adds what model_api assumes for each type where a key is missing.
void offer_type_defaults(const ModelInfo& info, std::string_view decoder_type, Settings& input) {
  const std::string origin = "model_info/model_type";
  if (info.is_ultralytics()) {
    input.offer("color", "RGB", origin);
    input.offer("resize", decoder_type == "classification" ? "crop" : "letterbox", origin);
    input.offer("pad", "114", origin);
    if (!info.is_embedded()) input.offer("scale", "255", origin);
  } else if (decoder_type == "yolox") {
    if (!input.has("resize")) input.offer("align", "top-left", origin);
    input.offer("resize", "letterbox", origin);
    input.offer("pad", "114", origin);
  } else if (info.type().starts_with("yolo")) {
    input.offer("resize", "letterbox", origin);
  }
}

}  // namespace

ModelInfo::ModelInfo(const Model& model) : model_(&model) {
  if (const auto type = find("model_type")) type_ = lower_case(type->scalar);
  std::erase_if(type_,
                [](char character) { return character == '_' || character == '-' || character == ' '; });
}

std::optional<Yaml> ModelInfo::find(std::string_view key) const {
  const RuntimeInfo& entries = model_->runtime_info();
  const std::string path = message("model_info/{}", key);
  auto entry = entries.find(path);
  if (entry == entries.end()) entry = entries.find(message("onnx/model_info {}", key));
  if (entry == entries.end()) return std::nullopt;
  const std::string_view value = trimmed(entry->second);
  if (value.empty() || value == "None") return std::nullopt;
  return yaml_text(std::string(value), path);
}

std::optional<Yaml> ModelInfo::list(std::string_view key, std::string_view separators) const {
  std::optional<Yaml> value = find(key);
  if (!value) return std::nullopt;
  const auto separates = [&](char character) { return separators.find(character) != std::string_view::npos; };
  std::ranges::replace_if(value->scalar, separates, ' ');
  std::vector<std::string> words = split(value->scalar, ' ');
  std::erase(words, "");
  if (words.empty()) return std::nullopt;
  return yaml_list(words, value->where());
}

bool ModelInfo::flag(std::string_view key) const {
  const std::optional<Yaml> value = find(key);
  return value && value->scalar != "0" && (value->scalar == "1" || value->boolean());
}

bool ModelInfo::is_for_dl_streamer() const {
  const std::optional<Yaml> written = find("model_type");
  return written && type_ != "keypointdetection" &&
         (type_ == "label" || written->scalar.find('_') != std::string::npos);
}

bool ModelInfo::is_ultralytics() const {
  if (type_ == "rtdetr") return true;
  if (!type_.starts_with("yolo")) return false;
  std::string_view version = std::string_view(type_).substr(4);
  if (version.starts_with('v')) version.remove_prefix(1);
  for (const std::string_view task : {"seg", "pose", "obb", "detr"}) {
    if (version.ends_with(task)) version.remove_suffix(task.size());
  }
  constexpr std::array versions{"", "5", "8", "9", "10", "11", "12", "26"};
  return std::ranges::count(versions, version) > 0;
}

void read_model_info_input(const ModelInfo& info, std::string_view decoder_type, SettingsLayer& layer) {
  Settings& input = layer.input;
  // Ultralytics writes a letterbox for every task, but stretches the pictures of these.
  if (decoder_type == "rt-detr" && !info.is_from_geti() && !info.is_embedded())
    input.offer("resize", "stretch", "model_info/model_type");
  read_color(info, input);
  read_resizing(info, input);
  if (!info.is_embedded()) read_mean_and_scale(info, input);
  offer_type_defaults(info, decoder_type, input);
  if (info.is_embedded()) {
    read_embedded_processing(info, layer);
  } else if (auto layout = info.find("layout")) {
    // The layout may be prefixed with the input's name, as in "image:NCHW".
    layout->scalar.erase(0, layout->scalar.rfind(':') + 1);
    input.offer("layout", *layout);
  }
  if (info.is_ultralytics() && !info.is_from_geti() && !info.is_embedded())
    BuiltInPreprocessing::of(info.model()).remove_from(input);
  if (!info.type().empty()) input.offer_all(plain_bgr_input("model_info's default").input);
}

}  // namespace ocellus
