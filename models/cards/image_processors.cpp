#include "models/cards/image_processors.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/image.hpp"

namespace ocellus {
namespace {

/// One of transformers' image processors. Files hold only some keys, so each class's defaults matter.
struct ImageProcessorClass {
  std::string_view name;
  /// The model types that use it if the file names no class, separated by spaces.
  std::string_view model_types;
  /// The defaults that differ from common_processor_defaults, and the keys that only this class reads.
  std::string_view defaults;
};

constexpr std::string_view common_processor_defaults =
    "{do_resize: true, resample: 3, size: 224, default_to_square: true, do_center_crop: false, crop_size: "
    "224, "
    "do_rescale: true, rescale_factor: 0.00392156862745098, do_normalize: true, image_mean: 0.5, "
    "image_std: 0.5, do_pad: false, pad_size: null}";
constexpr std::string_view imagenet_statistics =
    "{image_mean: [0.485, 0.456, 0.406], image_std: [0.229, 0.224, 0.225]}";
constexpr std::string_view clip_defaults =
    "{default_to_square: false, do_center_crop: true, image_mean: [0.48145466, 0.4578275, 0.40821073], "
    "image_std: [0.26862954, 0.26130258, 0.27577711]}";
constexpr std::string_view mobilenet_defaults =
    "{resample: 2, size: 256, default_to_square: false, do_center_crop: true}";
constexpr std::string_view detr_defaults =
    "{resample: 2, size: 800, max_size: 1333, default_to_square: false, do_pad: true}";

constexpr std::array image_processor_classes{
    ImageProcessorClass{"ViT", "vit vit_mae vit_msn swin swinv2 swiftformer dinat ijepa", "{resample: 2}"},
    ImageProcessorClass{"DeiT", "deit", "{size: 256, do_center_crop: true}"},
    ImageProcessorClass{"Beit", "beit data2vec-vision", "{}"},
    ImageProcessorClass{"Bit", "bit dinov2 focalnet hiera", clip_defaults},
    ImageProcessorClass{"CLIP", "clip clip_vision_model aimv2_vision_model", clip_defaults},
    ImageProcessorClass{"Siglip", "siglip siglip_vision_model",
                        "{size: [224, 224], default_to_square: false}"},
    ImageProcessorClass{"ConvNext", "convnext convnextv2 cvt regnet resnet",
                        "{size: 384, default_to_square: false, crop_pct: 0.875}"},
    ImageProcessorClass{"MobileNetV1", "mobilenet_v1", mobilenet_defaults},
    ImageProcessorClass{"MobileNetV2", "mobilenet_v2", mobilenet_defaults},
    ImageProcessorClass{"MobileViT", "mobilevit mobilevitv2",
                        "{default_to_square: false, do_center_crop: true, crop_size: 256, "
                        "do_flip_channel_order: true}"},
    ImageProcessorClass{"EfficientNet", "efficientnet",
                        "{size: 346, crop_size: 289, rescale_offset: false, include_top: true}"},
    ImageProcessorClass{"DPT", "dpt", "{size: 384}"},
    // The classes from here on normalise with ImageNet's statistics.
    ImageProcessorClass{"Levit", "levit", "{default_to_square: false, do_center_crop: true}"},
    ImageProcessorClass{"PoolFormer", "poolformer",
                        "{default_to_square: false, do_center_crop: true, crop_pct: 0.9}"},
    ImageProcessorClass{"Pvt", "pvt pvt_v2", "{}"},
    ImageProcessorClass{"DINOv3ViT", "dinov3_vit", "{resample: 2}"},
    ImageProcessorClass{"Segformer", "segformer upernet", "{resample: 2, size: 512}"},
    ImageProcessorClass{"Detr", "detr table-transformer", detr_defaults},
    ImageProcessorClass{"ConditionalDetr", "conditional_detr", detr_defaults},
    ImageProcessorClass{"DeformableDetr", "deformable_detr lw_detr", detr_defaults},
    ImageProcessorClass{"Yolos", "yolos", detr_defaults},
    ImageProcessorClass{"RfDetr", "rf_detr", detr_defaults},
    ImageProcessorClass{"RTDetr", "rt_detr rt_detr_v2 d_fine deimv2",
                        "{resample: 2, size: [640, 640], default_to_square: false, do_normalize: false}"},
};

/// Keys that concern training, annotations or tensor types, or that only another class reads.
constexpr std::string_view idle_processor_keys =
    "image_processor_type feature_extractor_type processor_class transformers_version do_convert_rgb format "
    "do_convert_annotations return_segmentation_masks do_reduce_labels reduce_labels ignore_index num_labels "
    "data_format input_data_format device return_tensors disable_grouping pad_and_return_pixel_mask "
    "do_flip_channels image_seq_length crop_pct max_size";

bool has_word(std::string_view words, std::string_view word) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

const ImageProcessorClass& image_processor_class(const Yaml& config, std::string_view model_type) {
  const Yaml* named = json_member(config, "image_processor_type");
  if (named == nullptr) named = json_member(config, "feature_extractor_type");
  for (const ImageProcessorClass& each : image_processor_classes) {
    if (named == nullptr
            ? has_word(each.model_types, model_type)
            : named->text().starts_with(each.name) &&
                  has_word("ImageProcessor ImageProcessorFast ImageProcessorPil FeatureExtractor",
                           named->text().substr(each.name.size()))) {
      return each;
    }
  }
  if (named != nullptr) named->fail(message("the image processor '{}' is not supported", named->text()));
  config.fail(message("names no image processor, and that of the model type '{}' is not known", model_type));
}

int side_of(const Yaml& value) {
  if (value.integer() < 1 || value.integer() > ImageView::max_side)
    value.fail_expecting(message("a size from 1 to {}", ImageView::max_side));
  return static_cast<int>(value.integer());
}

/// Reads one value or three, and always returns three.
std::array<double, 3> channel_numbers(const Yaml& value) {
  if (!value.is_list()) return {value.number(), value.number(), value.number()};
  if (value.items.size() == 1) return channel_numbers(value.items[0]);
  if (value.items.size() != 3) value.fail_expecting("1 or 3 numbers");
  return {value.items[0].number(), value.items[1].number(), value.items[2].number()};
}

std::string channel_list(const std::array<double, 3>& values, double factor) {
  return message("[{:.7g}, {:.7g}, {:.7g}]", values[0] * factor, values[1] * factor, values[2] * factor);
}

/// One of transformers' size dictionaries. What it does not give is 0.
struct ProcessorSize {
  int width = 0;
  int height = 0;
  int shortest = 0;
  int longest = 0;
};

class ImageProcessor {
 public:
  ImageProcessor(const Yaml& config, const ImageProcessorClass& type, const Settings& given)
      : config_(config), type_(type), given_(given), origin_(*config.source) {
    const auto* imagenet = std::ranges::find(image_processor_classes, "Levit", &ImageProcessorClass::name);
    for (const std::string_view defaults :
         {type.defaults, &type >= imagenet ? imagenet_statistics : "{}", common_processor_defaults}) {
      defaults_.push_back(yaml_value(defaults, message("{}ImageProcessor's default", type.name)));
    }
  }

  Settings input() {
    reject_unknown_keys();
    offer_pixels();
    offer_interpolation();
    offer_geometry();
    return input_;
  }

 private:
  const Yaml* default_for(std::string_view key) const {
    for (const Yaml& defaults : defaults_) {
      if (const Yaml* value = defaults.find(key)) return value;
    }
    return nullptr;
  }
  /// The key must be one that the class has a default for.
  const Yaml& at(std::string_view key) const {
    const Yaml* value = json_member(config_, key);
    return value != nullptr ? *value : *default_for(key);
  }
  bool flag(std::string_view key) const { return default_for(key) != nullptr && at(key).boolean(); }
  bool is_detector() const { return type_.name.ends_with("Detr") || type_.name == "Yolos"; }
  void offer(std::string_view key, std::string_view text) { input_.offer(key, text, origin_); }
  void offer(std::string_view key, int number) { offer(key, std::to_string(number)); }

  void reject_unknown_keys() const {
    for (std::size_t i = 0; i < config_.keys.size(); ++i) {
      const std::string& key = config_.keys[i].scalar;
      const Yaml& value = config_.items[i];
      const bool is_off =
          value.is_null() || value.scalar == "false" || (key == "ensure_multiple_of" && value.scalar == "1");
      if (!is_off && !key.starts_with('_') && default_for(key) == nullptr &&
          !has_word(idle_processor_keys, key))
        config_.keys[i].fail(message("'{}' is not supported, and may change the results", key));
    }
  }

  void offer_pixels() {
    offer("color", flag("do_flip_channel_order") ? "BGR" : "RGB");
    const double factor = flag("do_rescale") ? at("rescale_factor").number() : 1;
    if (factor <= 0) at("rescale_factor").fail_expecting("a positive number");
    const bool normalizes = flag("do_normalize") && type_.name != "MobileViT";
    std::array<double, 3> mean = normalizes ? channel_numbers(at("image_mean")) : std::array<double, 3>{};
    std::array<double, 3> deviation =
        normalizes ? channel_numbers(at("image_std")) : std::array{1.0, 1.0, 1.0};
    for (std::size_t c = 0; c < 3; ++c) {
      if (flag("do_rescale") && flag("rescale_offset")) mean[c] += 1;
      // EfficientNet's classifiers divide by the deviation a second time, as their Keras originals do.
      if (flag("include_top")) deviation[c] *= channel_numbers(at("image_std"))[c];
    }
    offer("mean", channel_list(mean, 1 / factor));
    offer("scale", channel_list(deviation, 1 / factor));
  }

  void offer_interpolation() {
    constexpr std::array pillow_filters{"nearest", "lanczos", "bilinear", "bicubic"};
    const Yaml& resample = at("resample");
    if (resample.integer() < 0 || resample.integer() >= std::ssize(pillow_filters))
      resample.fail_expecting("'resample' to be 0 (nearest), 1 (Lanczos), 2 (bilinear) or 3 (bicubic)");
    offer("interpolation", pillow_filters.at(static_cast<std::size_t>(resample.integer())));
    offer("antialias", type_.name == "RfDetr" ? "false" : "true");
  }

  ProcessorSize size_of(const Yaml& value, bool number_is_square) const {
    if (value.is_scalar() && number_is_square) return {side_of(value), side_of(value)};
    if (value.is_scalar()) {
      return {.shortest = side_of(value),
              .longest = default_for("max_size") != nullptr ? side_of(at("max_size")) : 0};
    }
    if (value.is_list()) {
      if (value.items.size() != 2) value.fail_expecting("[height, width]");
      return {side_of(value.items[1]), side_of(value.items[0])};
    }
    value.expect_keys({"width", "height", "shortest_edge", "longest_edge", "max_width", "max_height"});
    const auto side = [&](std::string_view key) {
      const Yaml* found = json_member(value, key);
      return found == nullptr ? 0 : side_of(*found);
    };
    if (side("shortest_edge") > 0)
      return {.shortest = side("shortest_edge"), .longest = side("longest_edge")};
    if (const int most = side("max_width"); most > 0 && most == side("max_height"))
      return {.shortest = most, .longest = most};
    if (side("width") > 0 && side("height") > 0) return {side("width"), side("height")};
    value.fail_expecting("a height and a width, a shortest_edge, or an equal max_height and max_width");
  }

  int given_side(std::string_view key, int otherwise) const {
    return given_.has(key) ? side_of(*given_.peek(key)) : otherwise;
  }

  void offer_geometry() {
    const bool can_crop = !is_detector() && type_.name != "Segformer";
    ProcessorSize crop =
        can_crop && flag("do_center_crop") ? size_of(at("crop_size"), true) : ProcessorSize();
    if (crop.shortest > 0) at("crop_size").fail_expecting("a height and a width");
    if (!flag("do_resize")) {
      if (crop.width > 0) at("do_center_crop").fail("a crop with no resizing is not supported");
      offer("resize", "stretch");
      offer("multiple", 1);
      offer("max-side", largest_free_side);
      return;
    }
    ProcessorSize size = size_of(at("size"), flag("default_to_square"));
    apply_own_crop(size, crop);
    if (flag("do_pad") && !at("pad_size").is_null()) return offer_padding(size, crop);
    if (crop.width > 0) return offer_crop(size, crop);
    offer("resize", "stretch");
    if (size.width > 0) {
      offer("width", size.width);
      offer("height", size.height);
    } else if (!given_.has("width") && !given_.has("height")) {
      offer("shortest-edge", size.shortest);
      offer("max-side", size.longest > 0 ? size.longest : largest_free_side);
      offer("multiple", type_.name == "Yolos" ? 16 : 1);
    }
  }

  /// Three classes resize to more than their `size`.
  void apply_own_crop(ProcessorSize& size, ProcessorSize& crop) const {
    const auto enlarged = [&](int side) {
      const Yaml& fraction = at("crop_pct");
      if (fraction.number() < 0.1 || fraction.number() > 2) fraction.fail_expecting("a number from 0.1 to 2");
      return static_cast<int>(std::min<double>(side / fraction.number(), 2 * ImageView::max_side));
    };
    if (type_.name == "ConvNext") {
      const int edge = size.shortest;
      if (edge == 0) at("size").fail_expecting("a shortest_edge");
      if (crop.width == 0) crop = {edge, edge};
      size = edge < 384 ? ProcessorSize{.shortest = enlarged(edge)} : ProcessorSize{edge, edge};
    } else if (type_.name == "PoolFormer") {
      size = size.width == size.height
                 ? ProcessorSize{.shortest = enlarged(std::max(size.shortest, size.width))}
                 : ProcessorSize{enlarged(size.width), enlarged(size.height)};
    } else if (type_.name == "Levit" && size.shortest > 0) {
      size = {.shortest = static_cast<int>(256.0 / 224 * size.shortest)};
    }
  }

  void offer_crop(const ProcessorSize& size, const ProcessorSize& crop) {
    offer("width", crop.width);
    offer("height", crop.height);
    if (size.longest > 0) at("size").fail("a longest edge before a crop is not supported");
    if (size.shortest > 0) {
      const int side = std::min(given_side("width", crop.width), given_side("height", crop.height));
      offer("resize", "crop");
      offer("shortest-edge", size.shortest * side / std::min(crop.width, crop.height));
      return;
    }
    if (size.width * crop.height != size.height * crop.width)
      at("crop_size").fail("a crop of another aspect than `size` is not supported");
    offer("resize", "stretch");
    if (size.width == crop.width) return;
    // The size is computed from the fraction again and rounded down, so the fraction must not be too large.
    const double fraction = std::floor(1e9 * crop.width / size.width) / 1e9;
    offer("crop-fraction", message("{}", fraction));
  }

  /// DETR's processors pad after normalising, and boxes refer to the padded image.
  void offer_padding(const ProcessorSize& size, const ProcessorSize& crop) {
    const ProcessorSize padded = size_of(at("pad_size"), true);
    const bool fills = size.width > 0 && size.width == padded.width && size.height == padded.height;
    const bool fits =
        size.shortest == size.longest && size.longest == padded.width && padded.width == padded.height;
    if (crop.width > 0 || padded.width == 0 || (!fills && !fits))
      at("pad_size").fail("padding is supported only up to the size that the image is fitted to");
    offer("resize", fills ? "stretch" : "letterbox");
    offer("align", "top-left");
    input_.offer("pad", *input_.peek("mean"));
    offer("width", padded.width);
    offer("height", padded.height);
  }

  static constexpr int largest_free_side = 4096;

  const Yaml& config_;
  const ImageProcessorClass& type_;
  const Settings& given_;
  std::string origin_;
  std::vector<Yaml> defaults_;
  Settings input_;
};

}  // namespace

const Yaml* json_member(const Yaml& object, std::string_view key) {
  const Yaml* value = object.find(key);
  return value == nullptr || value->is_null() ? nullptr : value;
}

Settings image_processor_input(const Yaml& config, std::string_view model_type, const Settings& given) {
  return ImageProcessor(config, image_processor_class(config, model_type), given).input();
}

Settings timm_input(const Yaml& config, const Settings& given) {
  const Yaml defaults = yaml_value(
      "{input_size: [3, 224, 224], interpolation: bicubic, crop_pct: 0.875, crop_mode: center, "
      "mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}",
      "timm's default");
  const auto at = [&](std::string_view key) -> const Yaml& {
    const Yaml* value = json_member(config, key);
    return value != nullptr ? *value : defaults.at(key);
  };
  const std::string& origin = *config.source;
  const Yaml& size = at("input_size");
  if (size.list().size() != 3) size.fail_expecting("[channels, height, width]");
  constexpr std::array fits{"crop", "stretch", "letterbox"};
  const std::array<double, 3> mean = channel_numbers(at("mean"));
  Settings input;
  input.offer("color", size.items[0].integer() == 1 ? "GRAY" : "RGB", origin);
  input.offer("height", size.items[1]);
  input.offer("width", size.items[2]);
  input.offer("resize", fits.at(at("crop_mode").choice({"center", "squash", "border"})), origin);
  const auto is_given_size = [&](const Yaml* sizes) {
    return sizes != nullptr && sizes->list().size() == 3 && given.has("height") && given.has("width") &&
           given.peek("height")->integer() == sizes->items[1].integer() &&
           given.peek("width")->integer() == sizes->items[2].integer();
  };
  const Yaml* test_crop = json_member(config, "test_crop_pct");
  if (test_crop != nullptr && is_given_size(json_member(config, "test_input_size")) && !is_given_size(&size))
    input.offer("crop-fraction", *test_crop);
  input.offer("crop-fraction", at("crop_pct"));
  input.offer("interpolation", at("interpolation"));
  input.offer("antialias", "true", origin);
  input.offer("mean", channel_list(mean, 255), origin);
  input.offer("scale", channel_list(channel_numbers(at("std")), 255), origin);
  const auto level = [&](std::size_t c) { return std::nearbyint(255 * mean[c]); };
  input.offer("pad", channel_list({level(0), level(1), level(2)}, 1), origin);
  return input;
}

}  // namespace ocellus
