#include "runtime/ops/image.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/core/image_sampling.hpp"

namespace ocellus {
namespace {

using Pixel = std::array<float, 3>;

Pixel rgb_at(const ImageView& image, int x, int y) {
  const std::array<Channel, 3> channels = channels_of(image);
  Pixel pixel;
  for (std::size_t i = 0; i < 3; ++i) pixel[i] = channels[i].row(y)[channels[i].offset(x)];
  if (!is_yuv(image.format)) return pixel;
  const YuvCoefficients k = yuv_coefficients(image.matrix, image.range);
  const float luma = (pixel[0] - k.y_offset) * k.y_gain;
  const float u = pixel[1] - 128;
  const float v = pixel[2] - 128;
  pixel = {luma + k.r_v * v, luma + k.g_u * u + k.g_v * v, luma + k.b_u * u};
  for (float& value : pixel) value = std::clamp(value, 0.0F, 255.0F);
  return pixel;
}

Pixel mix(Pixel a, const Pixel& b, float weight) {
  for (std::size_t i = 0; i < 3; ++i) a[i] = std::lerp(a[i], b[i], weight);
  return a;
}

Pixel in_order(const Pixel& rgb, ColorOrder order) {
  if (order == ColorOrder::gray)
    return {std::inner_product(rgb.begin(), rgb.end(), gray_weights.begin(), 0.0F)};
  return order == ColorOrder::rgb ? rgb : Pixel{rgb[2], rgb[1], rgb[0]};
}

Pixel filtered(const ImageView& image, const Filter::Taps& across, const Filter::Taps& down,
               const ImageTensorFormat& format) {
  const auto stored = [&](Pixel pixel) {
    if (!format.resampling.antialias) return pixel;
    for (float& value : pixel) value = std::clamp(std::floor(value + 0.5F), 0.0F, 255.0F);
    return pixel;
  };
  const auto add = [](Pixel& sum, const Pixel& pixel, float weight) {
    for (std::size_t i = 0; i < 3; ++i) sum[i] += weight * pixel[i];
  };
  Pixel sum{};
  for (int y = 0; y < down.count; ++y) {
    Pixel row{};
    for (int x = 0; x < across.count; ++x) {
      const Pixel rgb = stored(rgb_at(image, across.first + x, down.first + y));
      add(row, stored(in_order(rgb, format.color)), across.weights[x]);
    }
    add(sum, stored(row), down.weights[y]);
  }
  for (float& value : sum) value = std::clamp(value, 0.0F, 255.0F);
  return stored(sum);
}

}  // namespace

void reference_image_to_tensor(const ImageView& image, const Placement& placement,
                               const ImageTensorFormat& format, float* tensor) {
  check_placement(image, placement, format);
  const auto& [source, target] = placement;
  const std::ptrdiff_t area = std::ptrdiff_t{format.width} * format.height;
  Filter columns;
  Filter rows;
  columns.plan_across(placement, format.resampling);
  rows.plan_down(placement, format.resampling);
  for (std::ptrdiff_t at = 0; at < area; ++at) {
    const int x = static_cast<int>(at % format.width) - target.x;
    const int y = static_cast<int>(at / format.width) - target.y;
    Pixel pixel = format.pad;
    const bool inside = x >= 0 && x < target.width && y >= 0 && y < target.height;
    if (inside && !is_plain_bilinear(placement, format.resampling)) {
      pixel = filtered(image, columns[x], rows[y], format);
    } else if (inside) {
      const LinearTap across = linear_tap(x, target.width, source.x, source.width);
      const LinearTap down = linear_tap(y, target.height, source.y, source.height);
      const auto row = [&](int line) {
        return mix(rgb_at(image, across.first, line), rgb_at(image, across.second, line), across.share);
      };
      pixel = in_order(mix(row(down.first), row(down.second), down.share), format.color);
    }
    for (int c = 0; c < format.channels(); ++c) {
      tensor[format.channels_last ? at * format.channels() + c : c * area + at] =
          (pixel[c] - format.mean[c]) / format.scale[c];
    }
  }
}

}  // namespace ocellus
