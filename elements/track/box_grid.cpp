#include "elements/track/box_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace ocellus {

BoxGrid::Axis BoxGrid::Axis::covering(const std::vector<Box>& boxes, float Box::* low, float Box::* high) {
  double start = HUGE_VAL;
  double end = -HUGE_VAL;
  double lengths = 0;
  for (const Box& box : boxes) {
    start = std::min<double>(start, box.*low);
    end = std::max<double>(end, box.*high);
    lengths += box.*high - box.*low;
  }
  // There is about one cell for each box, but no cell is smaller than the mean box, which would be listed in
  // many of them.
  const auto count = static_cast<double>(boxes.size());
  const double cell = std::max((end - start) / std::sqrt(count), lengths / count);
  if (boxes.empty() || !std::isnormal(cell)) return {};
  return {start, 1 / cell, static_cast<std::size_t>((end - start) / cell) + 1};
}

std::size_t BoxGrid::Axis::cell_of(float position) const {
  const double cell = (position - start) * cells_per_pixel;
  return cell > 0 ? static_cast<std::size_t>(std::min(cell, static_cast<double>(cells - 1))) : 0;
}

template <class Visit>
void BoxGrid::for_each_cell(const Box& region, const Visit& visit) const {
  const std::size_t first_column = columns_.cell_of(region.x0);
  const std::size_t last_column = columns_.cell_of(region.x1);
  const std::size_t last_row = rows_.cell_of(region.y1);
  for (std::size_t row = rows_.cell_of(region.y0); row <= last_row; ++row) {
    for (std::size_t column = first_column; column <= last_column; ++column)
      visit(row * columns_.cells + column);
  }
}

BoxGrid::BoxGrid(std::vector<Box> boxes)
    : boxes_(std::move(boxes)),
      columns_(Axis::covering(boxes_, &Box::x0, &Box::x1)),
      rows_(Axis::covering(boxes_, &Box::y0, &Box::y1)),
      starts_(columns_.cells * rows_.cells + 1) {
  // A counting sort: each cell's start begins at its end, and moves down as the cell is filled.
  for (const Box& box : boxes_) for_each_cell(box, [&](std::size_t cell) { ++starts_[cell]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  entries_.resize(starts_.back());
  for (std::size_t index = 0; index < boxes_.size(); ++index)
    for_each_cell(boxes_[index], [&](std::size_t cell) { entries_[--starts_[cell]] = index; });
}

void BoxGrid::for_each_touching(const Box& region, const std::function<void(std::size_t)>& visit) const {
  for_each_cell(region, [&](std::size_t cell) {
    for (std::size_t entry = starts_[cell]; entry < starts_[cell + 1]; ++entry) {
      const Box& box = boxes_[entries_[entry]];
      if (box.x0 > region.x1 || box.x1 < region.x0 || box.y0 > region.y1 || box.y1 < region.y0) continue;
      // A box that spans several cells is reported by the one that holds the corner of the overlap.
      const std::size_t row = rows_.cell_of(std::max(box.y0, region.y0));
      if (row * columns_.cells + columns_.cell_of(std::max(box.x0, region.x0)) == cell)
        visit(entries_[entry]);
    }
  });
}

}  // namespace ocellus
