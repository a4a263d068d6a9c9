#include "models/cards/model_input.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

// The sizes and offsets below are rounded exactly as each framework rounds them, because a shift of one pixel
// can change the top class.

int as_side(double pixels) { return static_cast<int>(std::clamp(pixels, 1.0, double{1 << 29})); }

/// Scales the shorter side to `edge`, and rounds the longer one down.
PixelRect with_shortest_edge(const PixelRect& region, double edge) {
  const int shorter = as_side(std::nearbyint(edge));
  if (region.width <= region.height) return {0, 0, shorter, as_side(edge * region.height / region.width)};
  return {0, 0, as_side(edge * region.width / region.height), shorter};
}

/// Keeps the aspect, and rounds halves to even as Python does.
PixelRect scaled_by(const PixelRect& region, double scale) {
  return {0, 0, as_side(std::nearbyint(region.width * scale)),
          as_side(std::nearbyint(region.height * scale))};
}

/// Returns where the whole resized region lies, as timm and torchvision place it.
PixelRect place_by_fraction(const ImageInput& input, const PixelRect& region) {
  const ImageTensorFormat& format = input.format;
  PixelRect whole{0, 0, as_side(format.width / input.crop_fraction),
                  as_side(format.height / input.crop_fraction)};
  const auto [least, most] = std::minmax(
      {static_cast<double>(whole.width) / region.width, static_cast<double>(whole.height) / region.height});
  if (input.fit == Fit::letterbox) whole = scaled_by(region, least);
  if (input.fit == Fit::crop)
    whole = whole.width == whole.height ? with_shortest_edge(region, whole.width) : scaled_by(region, most);
  const auto offset = [](int spare) {
    return spare >= 0 ? spare / 2 : static_cast<int>(std::nearbyint(spare / 2.0));
  };
  return {offset(format.width - whole.width), offset(format.height - whole.height), whole.width,
          whole.height};
}

/// The same, as Hugging Face's image processors place it.
PixelRect place_by_edge(const ImageInput& input, const PixelRect& region) {
  const PixelRect whole = with_shortest_edge(region, input.shortest_edge);
  return {(input.format.width - whole.width) / 2, (input.format.height - whole.height) / 2, whole.width,
          whole.height};
}

/// Cuts the resized region, which lies at `whole`, to the tensor.
ImageInput::Plan cropped_plan(const ImageTensorFormat& format, const PixelRect& region,
                              const PixelRect& whole) {
  ImageInput::Plan plan{format, {region, whole}};
  const auto cut = [&](int PixelRect::* start, int PixelRect::* size, int limit) {
    auto& [source, target] = plan.placement;
    target.*start = std::max(whole.*start, 0);
    target.*size = std::min(whole.*start + whole.*size, limit) - target.*start;
    const auto in_region = [&](int at) {
      return static_cast<int>(
          std::lround(static_cast<double>(at - whole.*start) * region.*size / whole.*size));
    };
    const int first = std::min(in_region(target.*start), region.*size - 1);
    source.*start += first;
    source.*size = std::max(in_region(target.*start + target.*size) - first, 1);
  };
  cut(&PixelRect::x, &PixelRect::width, format.width);
  cut(&PixelRect::y, &PixelRect::height, format.height);
  if (plan.placement.target != whole) plan.format.resampling.uncropped = {region, whole};
  return plan;
}

/// A plan whose tensor has this size, and holds an image of the size of `image`.
ImageInput::Plan padded_plan(const ImageInput& input, const PixelRect& region, PixelRect image, int width,
                             int height) {
  if (input.align == Align::center) {
    image.x = (width - image.width) / 2;
    image.y = (height - image.height) / 2;
  }
  ImageInput::Plan plan{input.format, {region, image}};
  plan.format.width = width;
  plan.format.height = height;
  return plan;
}

/// Sizes a dynamic input as DETR's image processor does.
ImageInput::Plan shortest_edge_plan(const ImageInput& input, const PixelRect& region) {
  const auto [shorter, longer] = std::minmax<double>({1.0 * region.width, 1.0 * region.height});
  const bool too_long = longer / shorter * input.shortest_edge > input.max_side;
  PixelRect size =
      with_shortest_edge(region, too_long ? input.max_side * shorter / longer : input.shortest_edge);
  for (int* side : {&size.width, &size.height}) *side = std::max(*side / input.multiple, 1) * input.multiple;
  return padded_plan(input, region, size, size.width, size.height);
}

/// Sizes a dynamic input as Ultralytics' predictor does.
ImageInput::Plan trimmed_plan(const ImageInput& input, const PixelRect& region) {
  const int width = input.untrimmed_width;
  const int height = input.untrimmed_height;
  const PixelRect image = scaled_by(region, std::min(static_cast<double>(width) / region.width,
                                                     static_cast<double>(height) / region.height));
  return padded_plan(input, region, image, image.width + (width - image.width) % input.multiple,
                     image.height + (height - image.height) % input.multiple);
}

/// Fits the region to the input, whose dynamic sides follow the region's own size.
ImageInput::Plan fitted_plan(const ImageInput& input, const PixelRect& region) {
  const ImageTensorFormat& format = input.format;
  const int multiple = input.multiple;
  const int longest = std::max(input.max_side / multiple, 1) * multiple;
  double scale = std::min(1.0, static_cast<double>(longest) / std::max(region.width, region.height));
  if (format.width > 0) scale = static_cast<double>(format.width) / region.width;
  if (format.height > 0) scale = static_cast<double>(format.height) / region.height;
  const auto scaled = [&](int side) {
    return static_cast<int>(std::clamp(std::round(side * scale), 1.0, static_cast<double>(longest)));
  };
  const auto rounded_up = [&](int side) { return (side + multiple - 1) / multiple * multiple; };

  const PixelRect image{0, 0, scaled(region.width), scaled(region.height)};
  const int width = format.width > 0 ? format.width : rounded_up(image.width);
  const int height = format.height > 0 ? format.height : rounded_up(image.height);
  // A dynamic letterbox pads up to the multiple instead of enlarging the image, which avoids resampling it.
  ImageInput::Plan plan = padded_plan(input, region, image, width, height);
  if (input.fit != Fit::letterbox || format.width > 0 || format.height > 0)
    plan.placement = place(region, width, height, input.fit, input.align);
  return plan;
}

ImageInput::Plan plan_without_shape(const ImageInput& input, const PixelRect& region) {
  if (input.crop_fraction > 0) return cropped_plan(input.format, region, place_by_fraction(input, region));
  if (input.shortest_edge > 0) {
    return input.fit == Fit::crop ? cropped_plan(input.format, region, place_by_edge(input, region))
                                  : shortest_edge_plan(input, region);
  }
  return input.untrimmed_width > 0 ? trimmed_plan(input, region) : fitted_plan(input, region);
}

ImageInput::Plan plan_inside_border(ImageInput input, const PixelRect& region) {
  const auto [across, down] = input.border;
  input.format.width -= 2 * across;
  input.format.height -= 2 * down;
  ImageInput::Plan plan = plan_without_shape(input, region);
  plan.format.width += 2 * across;
  plan.format.height += 2 * down;
  plan.placement.target.x += across;
  plan.placement.target.y += down;
  if (std::optional<Placement>& uncropped = plan.format.resampling.uncropped) {
    uncropped->target.x += across;
    uncropped->target.y += down;
  }
  return plan;
}

}  // namespace

ImageInput::Plan ImageInput::plan(const PixelRect& region) const {
  check(region.width > 0 && region.height > 0, "cannot analyse a region of {}x{}", region.width,
        region.height);
  Plan plan =
      border == std::array{0, 0} ? plan_without_shape(*this, region) : plan_inside_border(*this, region);
  const int width = plan.format.width;
  const int height = plan.format.height;
  plan.shape = format.channels_last ? Shape{1, height, width, format.channels()}
                                    : Shape{1, format.channels(), height, width};
  if (frames > 0) plan.shape.insert(plan.shape.begin() + 1, frames);
  return plan;
}

}  // namespace ocellus
