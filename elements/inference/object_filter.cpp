#include "elements/inference/object_filter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "elements/support/video/polygons.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

PlacedFilter::PlacedFilter(const std::vector<Zone>& ignored, double min_size, double max_size,
                           Geometry geometry)
    : min_size_(min_size), max_size_(max_size), geometry_(std::move(geometry)) {
  for (const Zone& zone : ignored) polygons_.push_back(geometry_.in_buffer(zone).points);
  for (int y = 0; y < geometry_.buffer.height; ++y) {
    for (const auto& [left, right] : ranges_at(static_cast<float>(y) + 0.5F)) {
      const auto x = static_cast<int>(std::lround(left));
      if (const int width = static_cast<int>(std::lround(right)) - x; width > 0)
        pixels_.push_back({x, y, width, 1});
    }
  }
}

bool PlacedFilter::fits(const Geometry& geometry) const {
  return geometry.source == geometry_.source && geometry.buffer == geometry_.buffer &&
         geometry.to_buffer == geometry_.to_buffer;
}

std::vector<std::pair<float, float>> PlacedFilter::ranges_at(float y) const {
  std::vector<std::pair<float, float>> all;
  for (const std::vector<Point>& polygon : polygons_) {
    const std::vector<float> edges = edges_at(polygon, y);
    for (std::size_t i = 1; i < edges.size(); i += 2) all.emplace_back(edges[i - 1], edges[i]);
  }
  std::ranges::sort(all);
  std::vector<std::pair<float, float>> merged;
  for (const auto& [left, right] : all) {
    if (merged.empty() || merged.back().second < left) merged.emplace_back(left, right);
    merged.back().second = std::max(merged.back().second, right);
  }
  return merged;
}

double PlacedFilter::ignored_share(const Box& box) const {
  constexpr int rows = 32;
  const Box visible = intersection(box, geometry_.buffer.box());
  if (polygons_.empty() || visible.empty()) return 0;
  double length = 0;
  for (int row = 0; row < rows; ++row) {
    for (const auto& [left, right] :
         ranges_at(std::lerp(visible.y0, visible.y1, (static_cast<float>(row) + 0.5F) / rows)))
      length += std::max(std::min(right, visible.x1) - std::max(left, visible.x0), 0.0F);
  }
  return length / rows / visible.width();
}

bool PlacedFilter::keeps(const Object& object) const {
  const Box in_source = geometry_.to_buffer.inverse()(object.bounds());
  const Box picture = geometry_.source.box();
  const double size =
      std::min(std::max(in_source.width() / picture.width(), in_source.height() / picture.height()), 1.0F);
  // The tolerance keeps an object of exactly a limit's size, whichever way its floats were rounded.
  constexpr double tolerance = 1e-6;
  return size + tolerance >= min_size_ && size - tolerance <= max_size_ &&
         ignored_share(object.bounds()) <= 0.5;
}

ObjectFilter::ObjectFilter(const FilterSettings& settings)
    : ignored_(read_zones(settings.ignore, Zone::Kind::area)),
      min_size_(settings.min_size),
      max_size_(settings.max_size) {
  check(min_size_ < max_size_, "expected a max-size above min-size, found {} and {}", max_size_, min_size_);
}

std::shared_ptr<const PlacedFilter> ObjectFilter::placed_in(GstBuffer* buffer) {
  return keeps_all() ? nullptr : placed_in(geometry_of(buffer));
}

std::shared_ptr<const PlacedFilter> ObjectFilter::placed_in(const Geometry& geometry) {
  if (keeps_all()) return nullptr;
  if (!latest_ || !latest_->fits(geometry))
    latest_ = std::make_shared<const PlacedFilter>(ignored_, min_size_, max_size_, geometry);
  return latest_;
}

}  // namespace ocellus
