// A detector's `ignore`, `min-size` and `max-size`, which drop objects by their place and their size.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "elements/inference/settings.hpp"
#include "elements/meta/geometry.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// The filter for the frames of one geometry, in their pixels. Any thread may use it.
class PlacedFilter {
 public:
  PlacedFilter(const std::vector<Zone>& ignored, double min_size, double max_size, Geometry geometry);

  bool fits(const Geometry& geometry) const;
  bool keeps(const Object& object) const;
  /// The fraction of the box that lies in the ignored polygons.
  double ignored_share(const Box& box) const;
  /// The pixels in the ignored polygons, as runs in single rows.
  const std::vector<PixelRect>& ignored_pixels() const { return pixels_; }

 private:
  /// The ranges of x that are in any polygon in the row `y`, from left to right and without overlaps.
  std::vector<std::pair<float, float>> ranges_at(float y) const;

  std::vector<std::vector<Point>> polygons_;
  std::vector<PixelRect> pixels_;
  double min_size_;
  double max_size_;
  Geometry geometry_;
};

/// Validated filter settings.
class ObjectFilter {
 public:
  explicit ObjectFilter(const FilterSettings& settings);

  /// Returns null if the filter keeps everything.
  std::shared_ptr<const PlacedFilter> placed_in(GstBuffer* buffer);
  std::shared_ptr<const PlacedFilter> placed_in(const Geometry& geometry);

 private:
  bool keeps_all() const { return ignored_.empty() && min_size_ == 0 && max_size_ == 1; }

  std::vector<Zone> ignored_;
  double min_size_;
  double max_size_;
  std::shared_ptr<const PlacedFilter> latest_;
};

}  // namespace ocellus
