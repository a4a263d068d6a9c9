#include "runtime/core/image_sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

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

/// Computes the weights along one axis of a resized image.
class AxisWeights {
 public:
  AxisWeights(int source_size, int target_size, const Resampling& resampling)
      : resampling_(resampling),
        last_(source_size - 1),
        step_(static_cast<double>(source_size) / target_size),
        widening_(resampling.antialias && !is_nearest() ? std::max(step_, 1.0) : 1),
        radius_(radius_of(resampling.interpolation) * widening_) {}

  /// The one spare tap covers rounding errors.
  int max_taps() const { return static_cast<int>(std::min(std::ceil(2 * radius_) + 1, last_ + 1.0)); }

  /// Fills in `weights`, which must be zeros. Returns the first source pixel, and the number of them.
  std::pair<int, int> weigh(int position, double* weights) const {
    const double centre = (position + 0.5) * step_;
    const auto begin = static_cast<int>(std::floor(centre - (radius_ - 0.5)));
    const int end = is_nearest() ? begin + 1 : static_cast<int>(std::floor(centre + radius_ + 0.5));
    const int first = std::clamp(begin, 0, last_);
    const int count = std::clamp(end - 1, first, last_) - first + 1;
    double total = 0;
    for (int pixel = begin; pixel < end; ++pixel) {
      // Pillow leaves out the pixels beyond the edge, and OpenCV repeats the edge.
      const int inside = std::clamp(pixel, 0, last_);
      if (inside != pixel && resampling_.antialias) continue;
      const double weight = weight_at((pixel + 0.5 - centre) / widening_, resampling_);
      weights[inside - first] += weight;
      total += weight;
    }
    for (int i = 0; i < count; ++i) weights[i] /= total;
    return {first, count};
  }

 private:
  bool is_nearest() const { return resampling_.interpolation == Interpolation::nearest; }

  Resampling resampling_;
  int last_;
  double step_;
  double widening_;
  double radius_;
};

/// torchvision, which resizes for transformers, holds its weights in 16 bits. Multiples of this unit are
/// those weights. Their sums are exact in floats too, so a value halfway between two levels rounds as it does
/// there. DETR's scores move by 0.04 if such values round otherwise.
double unit_of_16_bit_weights(double largest) {
  int bits = 0;
  while (bits < 22 && std::round(std::ldexp(largest, bits + 1)) < 1 << 15) ++bits;
  return std::ldexp(1.0, -bits);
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
  const AxisWeights axis(source.*size, target.*size, resampling);
  max_taps_ = axis.max_taps();
  const auto stride = static_cast<std::size_t>(max_taps_);
  taps_.resize(static_cast<std::size_t>(placement.target.*size));
  weights_.resize(taps_.size() * stride);

  // The image's first pixel comes last. Even if it is cropped away, it may have the largest weight.
  thread_local std::vector<double> exact;
  exact.assign(weights_.size() + stride, 0);
  axis.weigh(0, &exact[weights_.size()]);
  const int offset = placement.target.*start - target.*start;
  for (std::size_t i = 0; i < taps_.size(); ++i) {
    const auto [first, count] = axis.weigh(offset + static_cast<int>(i), &exact[i * stride]);
    taps_[i] = {source.*start + first, count, &weights_[i * stride]};
  }
  // A filter of very many taps would lose too much of its sum.
  const bool is_16_bit = resampling.antialias && max_taps_ <= 256;
  const double unit = is_16_bit ? unit_of_16_bit_weights(std::ranges::max(exact)) : 0;
  for (std::size_t i = 0; i < weights_.size(); ++i)
    weights_[i] = static_cast<float>(is_16_bit ? std::round(exact[i] / unit) * unit : exact[i]);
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
