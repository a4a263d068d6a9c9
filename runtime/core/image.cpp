#include "runtime/core/image.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

int scaled(int size, double factor, int limit) {
  return std::clamp(static_cast<int>(std::lround(size * factor)), 1, limit);
}

float map_back(float position, int target_start, int target_size, int source_start, int source_size) {
  const double share = (static_cast<double>(position) - target_start) / target_size;
  return static_cast<float>(source_start + share * source_size);
}

}  // namespace

float Placement::source_x(float x) const {
  return map_back(x, target.x, target.width, source.x, source.width);
}

float Placement::source_y(float y) const {
  return map_back(y, target.y, target.height, source.y, source.height);
}

Placement place(const PixelRect& region, int tensor_width, int tensor_height, Fit fit, Align align) {
  check(region.width > 0 && region.height > 0 && tensor_width > 0 && tensor_height > 0,
        "cannot fit a {}x{} image into a {}x{} tensor", region.width, region.height, tensor_width,
        tensor_height);
  Placement placement{region, {0, 0, tensor_width, tensor_height}};
  const auto [least, most] = std::minmax(
      {static_cast<double>(tensor_width) / region.width, static_cast<double>(tensor_height) / region.height});
  if (fit == Fit::letterbox) {
    PixelRect& target = placement.target;
    target.width = scaled(region.width, least, tensor_width);
    target.height = scaled(region.height, least, tensor_height);
    if (align == Align::center) {
      target.x = (tensor_width - target.width) / 2;
      target.y = (tensor_height - target.height) / 2;
    }
  } else if (fit == Fit::crop) {
    PixelRect& source = placement.source;
    source.width = scaled(tensor_width, 1 / most, region.width);
    source.height = scaled(tensor_height, 1 / most, region.height);
    source.x += (region.width - source.width) / 2;
    source.y += (region.height - source.height) / 2;
  }
  return placement;
}

YuvCoefficients yuv_coefficients(ColorMatrix matrix, ColorRange range) {
  // The weights of red and blue in luma, in the order of ColorMatrix.
  constexpr std::array<std::array<float, 2>, 3> shares{
      {{0.299F, 0.114F}, {0.2126F, 0.0722F}, {0.2627F, 0.0593F}}};
  const auto [red, blue] = shares[static_cast<std::size_t>(matrix)];
  const float green = 1 - red - blue;
  const bool limited = range == ColorRange::limited;
  const float chroma_gain = limited ? 255.0F / 224 : 1;
  const float r_v = 2 * (1 - red) * chroma_gain;
  const float b_u = 2 * (1 - blue) * chroma_gain;
  return {.y_offset = limited ? 16.0F : 0,
          .y_gain = limited ? 255.0F / 219 : 1,
          .r_v = r_v,
          .g_u = -b_u * blue / green,
          .g_v = -r_v * red / green,
          .b_u = b_u};
}

}  // namespace ocellus
