#include "models/cards/input.hpp"

#include <algorithm>
#include <cmath>

#include "models/support/text.hpp"
#include "ocellus/runtime/onnx.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"

namespace ocellus {
namespace {

constexpr int max_clip_frames = 1024;
constexpr int max_audio_samples = 1 << 24;

bool is_state(const Port& port, const std::vector<StatePair>& state) {
  return std::ranges::any_of(state, [&](const StatePair& pair) { return port.any_name() == pair.input; });
}

const Yaml* constant_for(const Port& port, Settings& constants) {
  for (const std::string& name : port.descriptor().names) {
    if (const Yaml* value = constants.find(name)) return value;
  }
  return constants.find(port.any_name());
}

/// Connects the consumers of `old` to `source`, and removes `old` from the model's inputs.
void replace_input(Model& model, const Port& old, const Port& source) {
  rewrite(model, [&](const NodePtr& node) { return node == old.node() ? Ports{source} : Ports{}; });
  Nodes parameters = model.parameters();
  std::erase(parameters, old.node());
  model.set_parameters(std::move(parameters));
}

/// Replaces the input `old` with a new f32 input, which comes first. `adapt` adds the ops that convert the
/// new input to the shape of the old one.
void replace_data_input(Model& model, const Port& old, const PartialShape& shape, const Layout& layout,
                        const std::function<Port(Port)>& adapt) {
  const NodePtr first = parameter(ElementType::f32, shape, old.any_name());
  first->output().set_layout(layout);
  Port fed = adapt(first);
  if (is_integer(old.type())) fed = unary(op::UnaryKind::round, fed);
  // Add the parameter before rewiring. A shape mismatch stops the rewiring halfway, and the model is still
  // used after that error.
  Nodes parameters = model.parameters();
  parameters.insert(parameters.begin(), first);
  model.set_parameters(std::move(parameters));
  replace_input(model, old, convert(fed, old.type()));
  model.validate();
}

/// Guesses the layout from the shape. Returns "" unless exactly one layout has 1 or 3 channels.
std::string layout_by_shape(const PartialShape& shape) {
  if (!shape.has_rank()) return "";
  std::vector<std::string> matching;
  for (const std::string layout : {"CHW", "HWC", "NCHW", "NHWC", "NCTHW", "NTCHW", "NTHWC"}) {
    if (layout.size() != shape.rank()) continue;
    const Dimension channels = shape[layout.find('C')];
    if (channels == 1 || channels == 3) matching.push_back(layout);
  }
  return matching.size() == 1 ? matching.front() : "";
}

Layout layout_of(const Yaml& value) {
  const std::string& text = value.text();
  return with_context([&] { return value.where(); }, [&] { return Layout(text); });
}

/// A model's image input, whose dimensions are indexed by their letter in the layout.
class ImagePort {
 public:
  ImagePort(Port port, const Yaml& layout) : port_(std::move(port)) {
    letters_ = to_string(layout_of(layout));
    std::ranges::replace(letters_, 'D', 'T');
    std::string sorted = letters_;
    std::ranges::sort(sorted);
    if (sorted != "CHW" && sorted != "CHNW" && sorted != "CHNTW") {
      layout.fail_expecting("a layout of N, C, H and W, with T for a clip");
    }
    const auto shape = port_.shape().merge(PartialShape::dynamic(letters_.size()));
    if (!shape) layout.fail_expecting(message("a layout for {}", port_.shape()));
    shape_ = *shape;
  }

  bool has(char axis) const { return letters_.find(axis) != std::string::npos; }
  bool channels_last() const { return letters_.ends_with("HWC"); }
  Dimension& operator[](char axis) { return shape_[letters_.find(axis)]; }

  /// Returns the size of an axis: from the setting `key`, else from the input's static shape, else 0.
  int resolve_size(char axis, std::string_view key, int max, Settings& input) {
    Dimension& size = (*this)[axis];
    if (size.is_static()) input.offer(key, to_string(size), "the model's input");
    if (!input.has(key)) return 0;
    const int resolved = input.integer(key, 0, 1, max);
    size = resolved;
    return resolved;
  }

  /// Gives the model an input in the standard layout, transposed inside the graph if necessary.
  void adapt(Model& model) {
    const std::string standard = std::string(has('T') ? "NT" : "N") + (channels_last() ? "HWC" : "CHW");
    std::vector<Dimension> sizes;
    for (const char axis : standard) sizes.push_back(has(axis) ? (*this)[axis] : 1);
    Shape order = has('N') ? Shape{} : Shape{0};
    for (const char axis : letters_) order.push_back(static_cast<std::int64_t>(standard.find(axis)));
    replace_data_input(model, port_, sizes, Layout(standard), [&](Port image) {
      if (!std::ranges::is_sorted(order)) image = transpose(image, order);
      return has('N') ? image : squeeze(image, {0});
    });
  }

 private:
  Port port_;
  std::string letters_;
  PartialShape shape_;
};

std::array<float, 3> per_channel(const Yaml& value) {
  const std::vector<float> numbers = numbers_of(value);
  if (numbers.size() == 1) return {numbers[0], numbers[0], numbers[0]};
  if (numbers.size() != 3) value.fail(message("expected 1 or 3 numbers, found {}", numbers.size()));
  return {numbers[0], numbers[1], numbers[2]};
}

/// Writes what `meant` makes of each channel's number, as a card would.
std::string channel_text(const std::array<float, 3>& numbers, const std::function<float(float)>& meant) {
  std::vector<std::string> texts;
  texts.reserve(numbers.size());
  for (const float number : numbers) texts.push_back(message("{:.6g}", meant(number)));
  return std::ranges::count(texts, texts.front()) == 3 ? texts.front() : message("[{}]", join(texts));
}

/// The divisor for a multiplier, which is usually a rounded 1/255 or 1/127.5.
float divisor_for(float multiplier) {
  const float divisor = 1 / multiplier;
  for (const float usual : {255.0F, 127.5F}) {
    if (divisor != std::round(divisor) && std::abs(divisor / usual - 1) < 0.006F) return usual;
  }
  return divisor;
}

/// Other tools multiply by their scale, or apply theirs to pixels from 0 to 1. Such numbers would give a
/// model values far beyond any that it was trained on.
void expect_usual_range(const Yaml& scale, const ImageTensorFormat& format) {
  float reach = 0;
  for (std::size_t c = 0; c < format.scale.size(); ++c) {
    const float mean = format.mean.at(c);
    reach = std::max(reach, std::max(std::abs(mean), std::abs(255 - mean)) / std::abs(format.scale.at(c)));
  }
  // A model may take pixels of 10, 12, 14 or 16 bits.
  for (const float top : {1023.0F, 4095.0F, 16383.0F, 65535.0F}) {
    if (std::abs(reach / top - 1) < 0.001F && format.mean == std::array<float, 3>{}) return;
  }
  const bool has_fractional_mean = std::ranges::min(format.mean) > 0 && std::ranges::max(format.mean) < 1;
  if (reach <= (has_fractional_mean ? 300.0F : 800.0F)) return;
  const auto in_levels = [](float fraction) { return 255 * fraction; };
  const bool is_multiplier = std::ranges::max(format.scale) < 0.05F;
  scale.fail(message(
      "pixels from 0 to 255 become (x - mean) / scale, which would reach {:.0f}; for {}, write {}scale: {}",
      reach,
      is_multiplier ? "a multiplier, as in OpenCV and DeepStream"
                    : "statistics of pixels from 0 to 1, as in torchvision",
      has_fractional_mean ? message("mean: {}, ", channel_text(format.mean, in_levels)) : "",
      is_multiplier ? channel_text(format.scale, divisor_for) : channel_text(format.scale, in_levels)));
}

void resolve_pixel_format(ImagePort& port, Settings& input, ImageTensorFormat& format) {
  const Yaml& color = *input.find("color");
  format.color = static_cast<ColorOrder>(color.choice({"RGB", "BGR", "GRAY"}));
  if (!port['C'].compatible(format.channels())) {
    color.fail(
        message("{} has {} channels, but the model takes {}", color.scalar, format.channels(), port['C']));
  }
  port['C'] = format.channels();
  format.channels_last = port.channels_last();
  format.mean = per_channel(input.get("mean", "0"));
  const Yaml& scale = input.get("scale", "1");
  format.scale = per_channel(scale);
  if (std::ranges::count(format.scale, 0.0F) > 0)
    scale.fail("pixels are divided by the scale, so it cannot be 0");
  if (input.is_from_user("scale")) expect_usual_range(scale, format);
}

/// Reads the tensor's size, or the rule that gives one for each region.
void resolve_image_size(ImagePort& port, Settings& input, ImageInput& image) {
  ImageTensorFormat& format = image.format;
  const bool can_trim = image.fit == Fit::letterbox && !port['W'].is_static() && !port['H'].is_static();
  if (can_trim && input.has("trim-padding") && input.find("trim-padding")->boolean()) {
    input.require("input", {"width", "height"});
    image.untrimmed_width = input.integer("width", 0, 1, ImageView::max_side);
    image.untrimmed_height = input.integer("height", 0, 1, ImageView::max_side);
    image.multiple = input.integer("multiple", 32, 1, 1024);
    return;
  }
  format.width = port.resolve_size('W', "width", ImageView::max_side, input);
  format.height = port.resolve_size('H', "height", ImageView::max_side, input);
  if (format.width == 0 || format.height == 0) {
    image.multiple = input.integer("multiple", input.has("shortest-edge") ? 1 : 32, 1, 1024);
    image.max_side = input.integer("max-side", image.max_side, image.multiple, ImageView::max_side);
  }
}

void resolve_crop(Settings& input, ImageInput& image) {
  const bool is_fixed = image.format.width > 0 && image.format.height > 0;
  if (const Yaml* fraction = input.find("crop-fraction")) {
    if (input.has("shortest-edge")) fraction->fail("give either crop-fraction or shortest-edge");
    if (!is_fixed) fraction->fail("crop-fraction needs input.width and input.height, with no trim-padding");
    if (image.align != Align::center)
      fraction->fail("crop-fraction cuts out the centre, so align must be center");
    image.crop_fraction = fraction->number();
    if (image.crop_fraction < 0.1 || image.crop_fraction > 2)
      fraction->fail_expecting("'crop-fraction' to be from 0.1 to 2");
  } else if (const Yaml* edge = input.find("shortest-edge")) {
    image.shortest_edge = input.integer("shortest-edge", 0, 1, ImageView::max_side);
    const bool is_free = image.format.width == 0 && image.format.height == 0;
    if (image.fit == Fit::crop ? !is_fixed : !is_free || image.fit != Fit::stretch) {
      edge->fail(
          "shortest-edge needs 'resize: crop' with a width and a height, or 'resize: stretch' with neither");
    }
  }
}

void resolve_border(Settings& input, ImageInput& image) {
  const Yaml* border = input.find("border");
  if (border == nullptr) return;
  const std::vector<float> sizes = numbers_of(*border);
  if (sizes.empty() || sizes.size() > 2) border->fail_expecting("a number of pixels, or [across, down]");
  const auto fitting = [&](float size, int side) {
    if (size < 0 || 2 * size >= static_cast<float>(side))
      border->fail("a border needs an input of a fixed size, and must leave room for the image");
    return static_cast<int>(size);
  };
  image.border = {fitting(sizes.front(), image.format.width), fitting(sizes.back(), image.format.height)};
  image.format.pad = per_channel(input.get("pad", "0"));
}

void resolve_alignment(Settings& input, ImageInput& image) {
  const Yaml* points = input.find("align-points");
  if (points == nullptr) return;
  const std::vector<float> values = numbers_of(*points);
  if (values.size() < 4 || values.size() % 2 != 0)
    points->fail_expecting("x and y for two keypoints or more");
  for (std::size_t i = 0; i < values.size(); i += 2) image.align_points.push_back({values[i], values[i + 1]});
}

/// Gives each window a mean of 0 and a standard deviation of 1. Silence stays 0.
Port standardised(const Port& windows) {
  const Port centered = windows - reduce(op::ReduceKind::mean, windows, {1}, true);
  const Port variance = reduce(op::ReduceKind::mean, centered * centered, {1}, true);
  return centered / unary(op::UnaryKind::sqrt, variance + 1e-12F);
}

void resolve_resampling(Settings& input, Resampling& resampling) {
  if (const Yaml* name = input.find("interpolation")) {
    resampling.interpolation =
        static_cast<Interpolation>(name->choice({"bilinear", "bicubic", "nearest", "lanczos"}));
  }
  if (const Yaml* antialias = input.find("antialias")) resampling.antialias = antialias->boolean();
}

/// Computes a mask {N,H,W} from the image. `image-mask` is all ones, and keeps the mask's own size if that is
/// static. `padding-mask` is 0 where every channel is 0, as in padding that has the mean's value.
Port image_mask(const Port& mask, const Port& image, const Yaml& value) {
  const PartialShape shape = mask.shape();
  const Layout& layout = image.layout();
  if (!layout.has('H') || !shape.compatible(PartialShape::dynamic(3)))
    value.fail(message("{} is for an image's mask {{N,H,W}}, not for {}", value.scalar, shape));
  const std::string letters = layout.letters(image.shape().rank());
  if (value.scalar == "padding-mask") {
    const auto channels = static_cast<std::int64_t>(letters.find('C'));
    return convert(greater(reduce(op::ReduceKind::maximum, abs(image), {channels}, false), 1e-5F),
                   mask.type());
  }
  Ports sizes;
  for (const char axis : {'N', 'H', 'W'}) {
    const Dimension size = shape.has_rank() ? shape[sizes.size()] : Dimension::dynamic();
    sizes.push_back(size.is_static()
                        ? integers({size.size()})
                        : gather(shape_of(image), integers({static_cast<std::int64_t>(letters.find(axis))})));
  }
  return onnx_op("Expand", {convert(integers({1}), mask.type()), concat(sizes, 0)}).front();
}

Tensor constant_value(const Port& port, const Yaml& value, const ImageTensorFormat& image) {
  Tensor tensor(port.type(), smallest_shape(port.shape()));
  std::vector<float> numbers(tensor.size(), 1);
  if (value.scalar == "image-info" && numbers.size() >= 2) {
    if (image.width == 0 || image.height == 0) value.fail("image-info needs input.width and input.height");
    numbers[0] = static_cast<float>(image.height);
    numbers[1] = static_cast<float>(image.width);
  } else if (value.is_scalar()) {
    std::ranges::fill(numbers, numbers_of(value).front());
  } else if (numbers = numbers_of(value); numbers.size() != tensor.size()) {
    value.fail(message("expected {} numbers for {}, found {}", tensor.size(), tensor, numbers.size()));
  }
  tensor.assign(numbers);
  return tensor;
}

}  // namespace

Shape smallest_shape(const PartialShape& shape) {
  Shape sizes;
  if (!shape.has_rank()) return sizes;
  for (const Dimension size : shape.dimensions()) sizes.push_back(size.is_static() ? size.size() : 1);
  return sizes;
}

Port data_input(const Model& model, SettingsLayer& settings, const std::vector<StatePair>& state) {
  Ports inputs = model.inputs();
  std::vector<std::string> names;
  for (const Port& port : inputs) {
    names.insert(names.end(), port.descriptor().names.begin(), port.descriptor().names.end());
  }
  settings.constants.expect_keys(names);
  if (const Yaml* name = settings.input.find("name")) return inputs[port_index(inputs, *name, "input")];
  std::erase_if(inputs, [&](const Port& port) {
    return is_state(port, state) || constant_for(port, settings.constants) != nullptr;
  });
  check(!inputs.empty(), "the model has no input left for images or audio");
  if (inputs.size() > 1) {
    std::erase_if(inputs,
                  [](const Port& port) { return port.shape().has_rank() && port.shape().rank() < 4; });
  }
  check(inputs.size() == 1,
        "the model has the inputs {}; in a model card (see docs/cards.md), give all but one under "
        "'constants' or 'state'",
        join(names));
  return inputs.front();
}

void offer_settings_from_port(const Port& data, Settings& input) {
  const std::string origin = "the model's input";
  if (data.type() == ElementType::u8) {
    input.offer("mean", "0", origin);
    input.offer("scale", "1", origin);
  }
  const PartialShape shape = data.shape();
  const Yaml* given = input.peek("layout");
  const Layout declared = given == nullptr ? data.layout() : layout_of(*given);
  const bool is_declared = declared.has('C') && declared.has('H') && declared.has('W') && shape.has_rank() &&
                           declared.fits(shape.rank());
  const std::string layout = is_declared ? declared.letters(shape.rank()) : layout_by_shape(shape);
  if (layout.empty()) return;
  input.offer("layout", yaml_text(layout, origin));
  if (shape[layout.find('C')] == 1) input.offer("color", "GRAY", origin);
  for (const auto& [axis, key] : {std::pair{'W', "width"}, {'H', "height"}}) {
    const Dimension size = shape[layout.find(axis)];
    if (size.is_static()) input.offer(key, to_string(size), origin);
  }
}

void drop_replaced_crop(const Settings& given, Settings& from_exporter) {
  const Yaml* mine = given.peek("resize");
  const Yaml* theirs = from_exporter.peek("resize");
  const bool resizes_otherwise =
      mine != nullptr && theirs != nullptr && lower_case(mine->scalar) != theirs->scalar;
  if (resizes_otherwise || given.has("crop-fraction") || given.has("shortest-edge")) {
    for (const char* key : {"crop-fraction", "shortest-edge", "trim-padding"}) from_exporter.forget(key);
  }
}

ImageInput resolve_image_input(Model& model, const Port& data, Settings& input) {
  input.expect_keys({"name",         "layout", "color",         "resize",    "align",         "pad",
                     "mean",         "scale",  "width",         "height",    "multiple",      "max-side",
                     "frames",       "margin", "interpolation", "antialias", "crop-fraction", "shortest-edge",
                     "trim-padding", "border", "align-points"});
  // One of mean and scale is enough: the other then takes its default.
  input.require("input", {"layout", "color", "resize", input.has("mean") ? "mean" : "scale"});
  ImagePort port(data, *input.find("layout"));
  ImageInput image;
  resolve_pixel_format(port, input, image.format);
  image.fit = static_cast<Fit>(input.find("resize")->choice({"stretch", "letterbox", "crop"}));
  if (image.fit == Fit::letterbox) {
    image.align = static_cast<Align>(input.get("align", "center").choice({"center", "top-left"}));
    image.format.pad = per_channel(input.get("pad", "0"));
  }
  resolve_image_size(port, input, image);
  resolve_crop(input, image);
  resolve_border(input, image);
  resolve_alignment(input, image);
  resolve_resampling(input, image.format.resampling);
  if (port.has('T')) {
    image.frames = port.resolve_size('T', "frames", max_clip_frames, input);
    input.require("input", {"frames"});
  }
  if (input.has("margin")) image.margin = input.fraction("margin", 0);
  with_context([&] { return message("with an input of {}x{}", port['W'], port['H']); },
               [&] { port.adapt(model); });
  return image;
}

AudioInput resolve_audio_input(Model& model, const Port& data, Settings& input) {
  input.expect_keys({"name", "rate", "window", "context", "normalize"});
  const PartialShape shape = data.shape().has_rank() ? data.shape() : PartialShape::dynamic(2);
  check(shape.rank() > 0, "expected the audio input to be an array, but '{}' is a scalar", data.any_name());
  const Dimension length = shape[shape.rank() - 1];
  AudioInput audio;
  audio.context = input.integer("context", 0, 0, max_audio_samples);
  if (length.is_static())
    input.offer("window", std::to_string(length.size() - audio.context), "the model's input");
  input.require("input", {"rate", "window"});
  audio.rate = input.integer("rate", 0, 1, 768'000);
  audio.window = input.integer("window", 0, 1, max_audio_samples);
  const std::int64_t samples = audio.context + audio.window;
  check(length.compatible(samples), "input.context and input.window make {} samples, but the model takes {}",
        samples, shape);
  replace_data_input(model, data, {shape.rank() == 1 ? 1 : shape[0], samples}, "NT", [&](Port waveform) {
    if (input.has("normalize") && input.find("normalize")->boolean()) waveform = standardised(waveform);
    if (shape.rank() == 1) return squeeze(waveform, {0});
    for (std::size_t rank = 2; rank < shape.rank(); ++rank) waveform = unsqueeze(waveform, {1});
    return waveform;
  });
  return audio;
}

void freeze_constant_inputs(Model& model, Settings& constants, const std::vector<StatePair>& state,
                            const ImageTensorFormat& image) {
  const Ports inputs = model.inputs();
  for (const Port& port : std::span(inputs).subspan(1)) {
    if (is_state(port, state)) continue;
    const Yaml* value = constant_for(port, constants);
    if (value == nullptr) {
      fail(
          "nothing feeds the input '{}' {}; give it under 'constants' or 'state' in a model card (see "
          "docs/cards.md)",
          port.any_name(), port.info());
    }
    const bool is_mask = value->scalar == "image-mask" || value->scalar == "padding-mask";
    replace_input(model, port,
                  is_mask ? image_mask(port, inputs.front(), *value)
                          : Port(constant(constant_value(port, *value, image))));
  }
  if (model.parameters().size() < inputs.size()) model.validate();
}

}  // namespace ocellus
