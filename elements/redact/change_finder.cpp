#include "elements/redact/change_finder.hpp"

#include <algorithm>
#include <cstdlib>

namespace ocellus {
namespace {

constexpr int change_cell_size = 8;
/// A cell's mean that moves by no more than this, out of 255, is taken for noise.
constexpr int max_noise = 6;
/// Changes that are at most this many cells apart are covered as one. Parts of an object may look like the
/// background, and a larger cover hides more.
constexpr int max_gap_cells = 3;

int cells_along(int pixels) { return (pixels + change_cell_size - 1) / change_cell_size; }

/// Reads every other sample of every other row, which is enough to average out noise.
std::uint8_t mean_of_cell(const Canvas& frame, const Canvas::Channel& channel, int column, int row) {
  const int right = (std::min((column + 1) * change_cell_size, frame.width()) - 1) >> channel.x_shift;
  const int bottom = (std::min((row + 1) * change_cell_size, frame.height()) - 1) >> channel.y_shift;
  int sum = 0;
  int count = 0;
  for (int y = (row * change_cell_size) >> channel.y_shift; y <= bottom; y += 2) {
    for (int x = (column * change_cell_size) >> channel.x_shift; x <= right; x += 2, ++count)
      sum += channel.at(x, y);
  }
  return static_cast<std::uint8_t>(sum / std::max(count, 1));
}

std::vector<std::uint8_t> means_of(const Canvas& frame) {
  std::vector<std::uint8_t> means;
  for (const Canvas::Channel& channel : frame.channels()) {
    for (int row = 0; row < cells_along(frame.height()); ++row) {
      for (int column = 0; column < cells_along(frame.width()); ++column)
        means.push_back(mean_of_cell(frame, channel, column, row));
    }
  }
  return means;
}

/// Clears the group of changed cells that `first` belongs to, and returns its box with a cell to spare.
Box take_group(std::vector<bool>& changed, int columns, int first) {
  const int rows = static_cast<int>(changed.size()) / columns;
  int left = columns;
  int right = 0;
  int top = rows;
  int bottom = 0;
  changed[static_cast<std::size_t>(first)] = false;
  for (std::vector<int> waiting{first}; !waiting.empty();) {
    const auto [row, column] = std::div(waiting.back(), columns);
    waiting.pop_back();
    left = std::min(left, column);
    right = std::max(right, column);
    top = std::min(top, row);
    bottom = std::max(bottom, row);
    for (int y = std::max(row - max_gap_cells, 0); y <= std::min(row + max_gap_cells, rows - 1); ++y) {
      for (int x = std::max(column - max_gap_cells, 0); x <= std::min(column + max_gap_cells, columns - 1);
           ++x) {
        const int cell = y * columns + x;
        if (!changed[static_cast<std::size_t>(cell)]) continue;
        changed[static_cast<std::size_t>(cell)] = false;
        waiting.push_back(cell);
      }
    }
  }
  return Box::of({(left - 1) * change_cell_size, (top - 1) * change_cell_size,
                  (right - left + 3) * change_cell_size, (bottom - top + 3) * change_cell_size});
}

}  // namespace

void ChangeFinder::remember(const Canvas& frame) {
  width_ = frame.width();
  height_ = frame.height();
  means_ = means_of(frame);
}

std::vector<Box> ChangeFinder::changes_in(const Canvas& frame) const {
  const std::vector<std::uint8_t> means = means_of(frame);
  if (frame.width() != width_ || frame.height() != height_ || means.size() != means_.size())
    return {Box::of({0, 0, frame.width(), frame.height()})};
  std::vector<bool> changed(means.size() / frame.channels().size());
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (std::abs(means[i] - means_[i]) > max_noise) changed[i % changed.size()] = true;
  }
  std::vector<Box> boxes;
  for (std::size_t cell = 0; cell < changed.size(); ++cell) {
    if (changed[cell]) boxes.push_back(take_group(changed, cells_along(width_), static_cast<int>(cell)));
  }
  return boxes;
}

}  // namespace ocellus
