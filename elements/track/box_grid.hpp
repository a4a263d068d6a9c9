// A spatial index, so that each track is compared only with the detections near it.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "ocellus/results.hpp"

namespace ocellus {

/// A uniform grid of cells, each of which lists the boxes that touch it. A box may be a single point.
class BoxGrid {
 public:
  explicit BoxGrid(std::vector<Box> boxes);

  /// Calls `visit` once with the index of each box that overlaps or touches `region`.
  void for_each_touching(const Box& region, const std::function<void(std::size_t)>& visit) const;

 private:
  /// The cells along one side of the grid.
  struct Axis {
    double start = 0;
    double cells_per_pixel = 0;
    std::size_t cells = 1;

    static Axis covering(const std::vector<Box>& boxes, float Box::* low, float Box::* high);
    /// A position outside the grid gives the nearest cell.
    std::size_t cell_of(float position) const;
  };

  template <class Visit>
  void for_each_cell(const Box& region, const Visit& visit) const;

  std::vector<Box> boxes_;
  Axis columns_;
  Axis rows_;
  /// The boxes of cell i are entries_[starts_[i]] up to entries_[starts_[i + 1]].
  std::vector<std::size_t> starts_;
  std::vector<std::size_t> entries_;
};

}  // namespace ocellus
