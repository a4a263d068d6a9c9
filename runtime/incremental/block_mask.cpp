#include "runtime/incremental/block_mask.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::incremental {
namespace {

struct Range {
  int first = 0;
  int end = 0;
  bool operator==(const Range&) const = default;
};

/// The range times a fraction, rounded outwards and cut off at `limit`.
Range scaled(Range range, std::int64_t numerator, std::int64_t denominator, int limit) {
  return {static_cast<int>(range.first * numerator / denominator),
          std::min(static_cast<int>(cpu::divide_up(range.end * numerator, denominator)), limit)};
}

/// Calls `visit(Range)` for each range of consecutive marked blocks.
template <class Visit>
void for_stretches(std::span<const std::uint8_t> marks, const Visit& visit) {
  for (auto end = marks.begin();;) {
    const auto first = std::find(end, marks.end(), 1);
    if (first == marks.end()) return;
    end = std::find(first, marks.end(), 0);
    visit(Range{static_cast<int>(first - marks.begin()), static_cast<int>(end - marks.begin())});
  }
}

}  // namespace

BlockMask::BlockMask(MapSize input)
    : input_(input),
      rows_((input.height + block - 1) / block),
      columns_((input.width + block - 1) / block),
      marks_(static_cast<std::size_t>(rows_) * columns_) {}

bool BlockMask::any() const { return std::ranges::find(marks_, 1) != marks_.end(); }

void BlockMask::mark(const PixelRect& pixels) {
  const Range rows = scaled({std::max(pixels.y, 0), pixels.y + pixels.height}, 1, block, rows_);
  const Range columns = scaled({std::max(pixels.x, 0), pixels.x + pixels.width}, 1, block, columns_);
  for (int row = rows.first; row < rows.end; ++row)
    std::fill_n(marks_.begin() + (row * columns_ + columns.first), columns.end - columns.first, 1);
}

BlockMask& BlockMask::operator|=(const BlockMask& other) {
  std::ranges::transform(marks_, other.marks_, marks_.begin(), std::bit_or());
  return *this;
}

BlockMask& BlockMask::operator&=(const BlockMask& other) {
  std::ranges::transform(marks_, other.marks_, marks_.begin(), std::bit_and());
  return *this;
}

void BlockMask::for_patches(const std::function<void(const Patch&)>& take) const {
  std::vector<std::uint8_t> unvisited = marks_;
  Patch patch;
  const auto visit = [&](int row, int column) {
    const bool is_inside = row >= 0 && row < rows_ && column >= 0 && column < columns_;
    if (is_inside && std::exchange(unvisited[row * columns_ + column], 0) != 0)
      patch.emplace_back(row, column);
  };
  for (auto seed = unvisited.begin(); (seed = std::find(seed, unvisited.end(), 1)) != unvisited.end();) {
    const auto index = static_cast<int>(seed - unvisited.begin());
    patch.clear();
    visit(index / columns_, index % columns_);
    for (std::size_t next = 0; next < patch.size();) {
      const auto [row, column] = patch[next++];
      for (int around = 0; around < 9; ++around) visit(row + around / 3 - 1, column + around % 3 - 1);
    }
    take(patch);
  }
}

BlockMask BlockMask::large_patches(int blocks) const {
  BlockMask large(input_);
  for_patches([&](const Patch& patch) {
    if (std::ssize(patch) < blocks) return;
    for (const auto& [row, column] : patch) large.mark(row, column);
  });
  return large;
}

BlockMask BlockMask::widened_by_size(double share, int max_blocks) const {
  BlockMask wide(input_);
  for_patches([&](const Patch& patch) {
    const int margin = std::min(static_cast<int>(share * std::sqrt(patch.size())), max_blocks);
    const int side = (2 * margin + 1) * block;
    for (const auto& [row, column] : patch)
      wide.mark({(column - margin) * block, (row - margin) * block, side, side});
  });
  return wide;
}

BlockMask BlockMask::widened(int blocks) const {
  BlockMask wide(input_);
  const int margin = blocks * block;
  for (const PixelRect& rect : rectangles())
    wide.mark({rect.x - margin, rect.y - margin, rect.width + 2 * margin, rect.height + 2 * margin});
  return wide;
}

std::vector<PixelRect> BlockMask::rectangles() const {
  std::vector<PixelRect> found;
  const auto line = [&](int row) {
    return std::span(marks_).subspan(std::size_t{1} * row * columns_, columns_);
  };
  for (int row = 0, end = 1; row < rows_; row = end++) {
    while (end < rows_ && std::ranges::equal(line(row), line(end))) ++end;
    const Range y = scaled({row, end}, block, 1, input_.height);
    for_stretches(line(row), [&](Range columns) {
      const Range x = scaled(columns, block, 1, input_.width);
      found.push_back({x.first, y.first, x.end - x.first, y.end - y.first});
    });
  }
  return found;
}

void BlockMask::find_runs(MapSize map, std::vector<cpu::PixelRun>& runs) const {
  runs.clear();
  std::vector<std::uint8_t> touched(static_cast<std::size_t>(columns_));
  std::vector<Range> line;
  Range previous;
  std::int32_t pixels = 0;
  for (int y = 0; y < map.height; ++y) {
    const Range rows = scaled({y, y + 1}, input_.height, std::int64_t{block} * map.height, rows_);
    if (std::exchange(previous, rows) != rows) {
      std::ranges::fill(touched, 0);
      for (int row = rows.first; row < rows.end; ++row)
        std::transform(touched.begin(), touched.end(), &marks_[row * columns_], touched.begin(),
                       std::bit_or());
      line.clear();
      for_stretches(touched, [&](Range columns) {
        const Range x = scaled(columns, std::int64_t{block} * map.width, input_.width, map.width);
        if (line.empty() || line.back().end < x.first) line.push_back(x);
        line.back().end = x.end;
      });
    }
    for (const Range& x : line) {
      runs.push_back({y, x.first, x.end - x.first, pixels});
      pixels += x.end - x.first;
    }
  }
}

}  // namespace ocellus::incremental
