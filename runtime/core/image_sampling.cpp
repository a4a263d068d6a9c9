#include "runtime/core/image_sampling.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

void check_inside(const PixelRect& part, int width, int height, std::string_view whole) {
  check(width <= ImageView::max_side && height <= ImageView::max_side,
        "the {} is {}x{}, over the limit of {} a side", whole, width, height, ImageView::max_side);
  check(part.x >= 0 && part.y >= 0 && part.width > 0 && part.height > 0 && part.width <= width - part.x &&
            part.height <= height - part.y,
        "a region of {}x{} at {},{} is not inside the {}x{} {}", part.width, part.height, part.x, part.y,
        width, height, whole);
}

}  // namespace

std::array<Channel, 3> channels_of(const ImageView& image) {
  const auto& [main, second, third] = image.planes;
  const auto packed = [&plane = main](int red, int green, int blue, int step) {
    return std::array<Channel, 3>{{{plane, red, step}, {plane, green, step}, {plane, blue, step}}};
  };
  switch (image.format) {
    case PixelFormat::i420: return {{{main}, {second, 0, 1, 1, 1}, {third, 0, 1, 1, 1}}};
    case PixelFormat::nv12: return {{{main}, {second, 0, 2, 1, 1}, {second, 1, 2, 1, 1}}};
    case PixelFormat::yuy2: return {{{main, 0, 2}, {main, 1, 4, 1}, {main, 3, 4, 1}}};
    case PixelFormat::gray8: return packed(0, 0, 0, 1);
    case PixelFormat::rgb: return packed(0, 1, 2, 3);
    case PixelFormat::bgr: return packed(2, 1, 0, 3);
    case PixelFormat::rgbx: return packed(0, 1, 2, 4);
    case PixelFormat::bgrx: return packed(2, 1, 0, 4);
    case PixelFormat::xrgb: return packed(1, 2, 3, 4);
    case PixelFormat::xbgr: return packed(3, 2, 1, 4);
  }
  fail("pixel format {} is unknown", static_cast<int>(image.format));
}

LinearTap linear_tap(int position, int target_size, int source_start, int source_size) {
  const double centre =
      std::clamp((position + 0.5) * source_size / target_size - 0.5, 0.0, source_size - 1.0);
  const int first = static_cast<int>(centre);
  const auto share = static_cast<float>(centre - first);
  return {source_start + first, source_start + first + (share > 0 ? 1 : 0), share};
}

void check_placement(const ImageView& image, const Placement& placement, const ImageTensorFormat& format) {
  check_inside(placement.source, image.width, image.height, "image");
  check_inside(placement.target, format.width, format.height, "tensor");
}

}  // namespace ocellus
