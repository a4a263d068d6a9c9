#include "models/cards/alignment.hpp"

#include <cmath>
#include <complex>
#include <numeric>
#include <vector>

namespace ocellus {
namespace {

/// A point as a complex number, so that a product both rotates and scales it.
using Planar = std::complex<float>;

struct Similarity {
  Planar factor;
  Planar shift;

  /// Procrustes' fit, as in DL Streamer: the best rotation, and the ratio of the two sets' spreads.
  static Similarity between(const std::vector<Planar>& from, const std::vector<Planar>& to) {
    const auto count = static_cast<float>(from.size());
    const Planar from_center = std::accumulate(from.begin(), from.end(), Planar()) / count;
    const Planar to_center = std::accumulate(to.begin(), to.end(), Planar()) / count;
    Planar correlation;
    float from_spread = 0;
    float to_spread = 0;
    for (std::size_t i = 0; i < from.size(); ++i) {
      correlation += std::conj(from[i] - from_center) * (to[i] - to_center);
      from_spread += std::norm(from[i] - from_center);
      to_spread += std::norm(to[i] - to_center);
    }
    const Planar factor = correlation / std::abs(correlation) * std::sqrt(to_spread / from_spread);
    return {factor, to_center - factor * from_center};
  }
};

}  // namespace

void align_image(std::span<const Point> keypoints, std::span<const Point> reference,
                 const Placement& placement, const ImageTensorFormat& format, float* values) {
  const Placement to_tensor{placement.target, placement.source};
  std::vector<Planar> wanted;
  std::vector<Planar> found;
  for (std::size_t i = 0; i < reference.size(); ++i) {
    wanted.emplace_back(reference[i].x * static_cast<float>(format.width),
                        reference[i].y * static_cast<float>(format.height));
    found.emplace_back(to_tensor.source_x(keypoints[i].x), to_tensor.source_y(keypoints[i].y));
  }
  const Similarity to_original = Similarity::between(wanted, found);
  // Keypoints that all lie in one place say nothing about the object's pose.
  if (!std::isfinite(std::abs(to_original.factor) + std::abs(to_original.shift))) return;

  const std::ptrdiff_t pixels = std::ptrdiff_t{format.width} * format.height;
  const std::vector<float> original(values, values + pixels * format.channels());
  const auto index = [&](int channel, int x, int y) {
    const std::ptrdiff_t pixel = std::ptrdiff_t{y} * format.width + x;
    return format.channels_last ? pixel * format.channels() + channel : channel * pixels + pixel;
  };
  for (int channel = 0; channel < format.channels(); ++channel) {
    const auto at = static_cast<std::size_t>(channel);
    const float padding = (format.pad.at(at) - format.mean.at(at)) / format.scale.at(at);
    const auto read = [&](float x, float y) {
      const bool inside =
          x >= 0 && y >= 0 && x < static_cast<float>(format.width) && y < static_cast<float>(format.height);
      return inside ? original.data()[index(channel, static_cast<int>(x), static_cast<int>(y))] : padding;
    };
    for (int y = 0; y < format.height; ++y) {
      for (int x = 0; x < format.width; ++x) {
        const Planar source =
            to_original.factor * Planar(static_cast<float>(x), static_cast<float>(y)) + to_original.shift;
        const float left = std::floor(source.real());
        const float top = std::floor(source.imag());
        const auto along = [&](float row) {
          return std::lerp(read(left, row), read(left + 1, row), source.real() - left);
        };
        values[index(channel, x, y)] = std::lerp(along(top), along(top + 1), source.imag() - top);
      }
    }
  }
}

}  // namespace ocellus
