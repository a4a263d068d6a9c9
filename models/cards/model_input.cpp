#include "models/cards/model_input.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"

namespace ocellus {

ImageInput::Plan ImageInput::plan(const PixelRect& region) const {
  check(region.width > 0 && region.height > 0, "cannot analyse a region of {}x{}", region.width,
        region.height);
  const int longest = std::max(max_side / multiple, 1) * multiple;
  double scale = std::min(1.0, static_cast<double>(longest) / std::max(region.width, region.height));
  if (format.width > 0) scale = static_cast<double>(format.width) / region.width;
  if (format.height > 0) scale = static_cast<double>(format.height) / region.height;
  const auto scaled = [&](int side) {
    return static_cast<int>(std::clamp(std::round(side * scale), 1.0, static_cast<double>(longest)));
  };
  const auto rounded_up = [&](int side) { return (side + multiple - 1) / multiple * multiple; };

  Plan plan{format};
  int& width = plan.format.width;
  int& height = plan.format.height;
  if (width == 0) width = rounded_up(scaled(region.width));
  if (height == 0) height = rounded_up(scaled(region.height));
  plan.placement = place(region, width, height, fit, align);
  if (fit == Fit::letterbox && format.width == 0 && format.height == 0) {
    // Pad up to the multiple instead of enlarging the image, which avoids resampling it.
    PixelRect& target = plan.placement.target;
    target = {0, 0, scaled(region.width), scaled(region.height)};
    if (align == Align::center) {
      target.x = (width - target.width) / 2;
      target.y = (height - target.height) / 2;
    }
  }
  plan.shape = format.channels_last ? Shape{1, height, width, format.channels()}
                                    : Shape{1, format.channels(), height, width};
  if (frames > 0) plan.shape.insert(plan.shape.begin() + 1, frames);
  return plan;
}

}  // namespace ocellus
