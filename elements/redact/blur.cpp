#include "elements/redact/blur.hpp"

#include <algorithm>
#include <cmath>

#include "elements/support/video/polygons.hpp"

namespace ocellus {
namespace {

/// The minimum cell size in pixels. Smaller cells would leave a small object recognisable.
constexpr int min_cell_size = 8;

/// A row or column of samples, divided into cells of nearly equal length.
struct CellAxis {
  int first;
  int length;
  int cells;

  int start_of(int cell) const { return first + (cell * length + cells - 1) / cells; }

  /// The two cells that a sample is interpolated from, and the weight of the second.
  struct Interpolation {
    std::size_t before;
    std::size_t after;
    float weight;
  };
  Interpolation interpolation_at(int sample, RedactionStyle::Method method) const {
    const int offset = sample - first;
    const double between_centres = std::clamp((offset + 0.5) * cells / length - 0.5, 0.0, cells - 1.0);
    const bool blurs = method == RedactionStyle::Method::blur;
    const int before = blurs ? static_cast<int>(between_centres) : offset * cells / length;
    return {static_cast<std::size_t>(before), static_cast<std::size_t>(std::min(before + 1, cells - 1)),
            blurs ? static_cast<float>(between_centres - before) : 0};
  }
};

/// `cell` is a cell's size in pixels, and `shift` is the log2 of the channel's subsampling.
CellAxis cell_axis(int first_pixel, int pixels, int cell, int shift) {
  const int first = first_pixel >> shift;
  const int last = (first_pixel + pixels - 1) >> shift;
  return {first, last - first + 1, std::max(1, (pixels + cell / 2) / cell)};
}

/// Returns the mean of each cell, indexed by row and then by column.
std::vector<std::vector<float>> cell_means(const Canvas::Channel& channel, CellAxis across, CellAxis down) {
  std::vector<std::vector<float>> means(static_cast<std::size_t>(down.cells));
  for (int row = 0; row < down.cells; ++row) {
    for (int column = 0; column < across.cells; ++column) {
      const Box cell = Box::of({0, 0, across.start_of(column + 1) - across.start_of(column),
                                down.start_of(row + 1) - down.start_of(row)});
      std::int64_t sum = 0;
      for (int y = down.start_of(row), bottom = down.start_of(row + 1); y < bottom; ++y) {
        for (int x = across.start_of(column), end = across.start_of(column + 1); x < end; ++x) {
          sum += channel.at(x, y);
        }
      }
      means[static_cast<std::size_t>(row)].push_back(static_cast<float>(sum) / cell.area());
    }
  }
  return means;
}

/// Returns the half-open ranges of samples in a row that the polygon touches.
std::vector<std::pair<int, int>> touched_runs(std::span<const Point> polygon, const Canvas::Channel& channel,
                                              int row) {
  std::vector<std::pair<int, int>> runs;
  // A sample is touched if the top of the row is inside the polygon there, or if an edge passes through it.
  const auto add = [&](float from, float to) {
    const auto step = static_cast<float>(1 << channel.x_shift);
    runs.emplace_back(static_cast<int>(std::floor(std::min(from, to) / step)),
                      static_cast<int>(std::ceil(std::max(from, to) / step)));
  };
  const auto top = static_cast<float>(row << channel.y_shift);
  const auto bottom = static_cast<float>((row + 1) << channel.y_shift);
  const std::vector<float> edges = edges_at(polygon, top);
  for (std::size_t i = 1; i < edges.size(); i += 2) add(edges[i - 1], edges[i]);
  Point from = polygon.back();
  for (const Point to : polygon) {
    const auto x_at = [&](float y) {
      return std::lerp(from.x, to.x, std::clamp((y - from.y) / (to.y - from.y), 0.0F, 1.0F));
    };
    if (std::max(from.y, to.y) > top && std::min(from.y, to.y) < bottom) {
      from.y == to.y ? add(from.x, to.x) : add(x_at(top), x_at(bottom));
    }
    from = to;
  }
  return runs;
}

PixelRect touched_pixels(std::span<const Point> polygon, const Canvas& canvas) {
  const auto [left, right] = std::ranges::minmax(polygon, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(polygon, {}, &Point::y);
  const Box bounds{std::floor(left.x), std::floor(top.y), std::ceil(right.x), std::ceil(bottom.y)};
  return intersection(bounds, Box::of({0, 0, canvas.width(), canvas.height()})).rounded();
}

}  // namespace

void redact_polygon(const Canvas& canvas, std::span<const Point> polygon, const RedactionStyle& style) {
  const PixelRect rect = touched_pixels(polygon, canvas);
  if (rect.width == 0 || rect.height == 0) return;
  const int cell =
      std::max(min_cell_size, (std::max(rect.width, rect.height) + style.cells - 1) / style.cells);
  for (const Canvas::Channel channel : canvas.channels()) {
    const CellAxis across = cell_axis(rect.x, rect.width, cell, channel.x_shift);
    const CellAxis down = cell_axis(rect.y, rect.height, cell, channel.y_shift);
    // Interpolate each row of cells horizontally once, so that each sample needs only a vertical
    // interpolation.
    std::vector<std::vector<float>> bands;
    for (const std::vector<float>& means : cell_means(channel, across, down)) {
      std::vector<float>& band = bands.emplace_back();
      for (int x = across.first; x < across.first + across.length; ++x) {
        const auto [before, after, weight] = across.interpolation_at(x, style.method);
        band.push_back(std::lerp(means[before], means[after], weight) + 0.5F);
      }
    }
    for (int y = down.first; y < down.first + down.length; ++y) {
      const auto [before, after, weight] = down.interpolation_at(y, style.method);
      const float* const above = bands[before].data();
      const float* const below = bands[after].data();
      for (const auto& [first, beyond] : touched_runs(polygon, channel, y)) {
        const int end = std::min(beyond - across.first, across.length);
        for (int i = std::max(first - across.first, 0); i < end; ++i) {
          channel.at(across.first + i, y) =
              static_cast<std::uint8_t>(above[i] + (below[i] - above[i]) * weight);
        }
      }
    }
  }
}

}  // namespace ocellus
