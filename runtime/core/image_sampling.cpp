#include "runtime/core/image_sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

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

/// The distance beyond which a filter's weight is 0, before antialiasing widens it.
double radius_of(Interpolation interpolation) {
  switch (interpolation) {
    case Interpolation::nearest: return 0.5;
    case Interpolation::bilinear: return 1;
    case Interpolation::bicubic: return 2;
    case Interpolation::lanczos: return 3;
  }
  fail("interpolation {} is unknown", static_cast<int>(interpolation));
}

double weight_at(double distance, const Resampling& resampling) {
  const double x = std::abs(distance);
  if (resampling.interpolation == Interpolation::nearest || x == 0) return 1;
  if (x >= radius_of(resampling.interpolation)) return 0;
  if (resampling.interpolation == Interpolation::bilinear) return 1 - x;
  if (resampling.interpolation == Interpolation::lanczos) {
    const double angle = x * std::numbers::pi;
    return 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle);
  }
  // Keys' cubic. Pillow and OpenCV differ in its slope at 1.
  const double slope = resampling.antialias ? -0.5 : -0.75;
  return x < 1 ? ((slope + 2) * x - (slope + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * slope;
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

bool is_plain_bilinear(const Placement& placement, const Resampling& resampling) {
  const auto& [source, target] = placement;
  if (resampling.uncropped) return false;
  const bool keeps_size = target.width == source.width && target.height == source.height;
  return keeps_size || resampling == Resampling{};
}

void Filter::plan_across(const Placement& placement, const Resampling& resampling) {
  plan(placement, resampling, &PixelRect::x, &PixelRect::width);
}

void Filter::plan_down(const Placement& placement, const Resampling& resampling) {
  plan(placement, resampling, &PixelRect::y, &PixelRect::height);
}

Filter::Taps Filter::operator[](int position) const { return taps_[static_cast<std::size_t>(position)]; }

void Filter::plan(const Placement& placement, const Resampling& resampling, Side start, Side size) {
  const auto [source, target] = resampling.uncropped.value_or(placement);
  const int last = source.*size - 1;
  const double step = static_cast<double>(source.*size) / target.*size;
  const bool is_nearest = resampling.interpolation == Interpolation::nearest;
  const double widening = resampling.antialias && !is_nearest ? std::max(step, 1.0) : 1;
  const double radius = radius_of(resampling.interpolation) * widening;
  // The one spare tap covers rounding errors.
  max_taps_ = static_cast<int>(std::min(std::ceil(2 * radius) + 1, last + 1.0));

  const auto count = static_cast<std::size_t>(placement.target.*size);
  taps_.resize(count);
  weights_.assign(count * static_cast<std::size_t>(max_taps_), 0);
  float* weights = weights_.data();
  int position = placement.target.*start - target.*start;
  for (Taps& taps : taps_) {
    const double centre = (position++ + 0.5) * step;
    const auto begin = static_cast<int>(std::floor(centre - (radius - 0.5)));
    const int end = is_nearest ? begin + 1 : static_cast<int>(std::floor(centre + radius + 0.5));
    const int first = std::clamp(begin, 0, last);
    taps = {source.*start + first, std::clamp(end - 1, first, last) - first + 1, weights};
    double total = 0;
    for (int pixel = begin; pixel < end; ++pixel) {
      // Pillow leaves out the pixels beyond the edge, and OpenCV repeats the edge.
      const int inside = std::clamp(pixel, 0, last);
      if (inside != pixel && resampling.antialias) continue;
      const double weight = weight_at((pixel + 0.5 - centre) / widening, resampling);
      weights[inside - first] += static_cast<float>(weight);
      total += weight;
    }
    for (int i = 0; i < taps.count; ++i) weights[i] /= static_cast<float>(total);
    weights += max_taps_;
  }
}

void check_placement(const ImageView& image, const Placement& placement, const ImageTensorFormat& format) {
  if (const auto& whole = format.resampling.uncropped) {
    check_inside(whole->source, image.width, image.height, "image");
    const PixelRect& shown = placement.target;
    check(shown.x >= whole->target.x && shown.x + shown.width <= whole->target.x + whole->target.width &&
              shown.y >= whole->target.y && shown.y + shown.height <= whole->target.y + whole->target.height,
          "a crop is not inside the image that it is cut from");
  }
  check_inside(placement.source, image.width, image.height, "image");
  check_inside(placement.target, format.width, format.height, "tensor");
}

}  // namespace ocellus
