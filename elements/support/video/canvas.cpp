#include "elements/support/video/canvas.hpp"

#include <algorithm>
#include <cmath>

#include "elements/support/video/mapped_frame.hpp"

namespace ocellus {
namespace {

constexpr int max_alpha = 255;

void mix(std::uint8_t& sample, int level, int opacity) {
  sample = static_cast<std::uint8_t>((sample * (max_alpha - opacity) + level * opacity + max_alpha / 2) /
                                     max_alpha);
}

std::uint8_t to_level(float value) {
  return static_cast<std::uint8_t>(std::lround(std::clamp(value, 0.0F, 255.0F)));
}

bool is_finite(Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

}  // namespace

Canvas::Canvas(const MappedFrame& frame) : image_(frame.view()) {
  const auto channel = [&](std::size_t plane, int offset, int step, int x_shift = 0, int y_shift = 0) {
    return Channel{frame.writable_plane(plane) + offset, image_.planes.at(plane).stride, step, x_shift,
                   y_shift};
  };
  const auto packed = [&](int step, int red, int green, int blue) {
    return std::vector{channel(0, red, step), channel(0, green, step), channel(0, blue, step)};
  };
  switch (image_.format) {
    using enum PixelFormat;
    case i420: channels_ = {channel(0, 0, 1), channel(1, 0, 1, 1, 1), channel(2, 0, 1, 1, 1)}; break;
    case nv12: channels_ = {channel(0, 0, 1), channel(1, 0, 2, 1, 1), channel(1, 1, 2, 1, 1)}; break;
    case yuy2: channels_ = {channel(0, 0, 2), channel(0, 1, 4, 1), channel(0, 3, 4, 1)}; break;
    case gray8: channels_ = {channel(0, 0, 1)}; break;
    case rgb: channels_ = packed(3, 0, 1, 2); break;
    case bgr: channels_ = packed(3, 2, 1, 0); break;
    case rgbx: channels_ = packed(4, 0, 1, 2); break;
    case bgrx: channels_ = packed(4, 2, 1, 0); break;
    case xrgb: channels_ = packed(4, 1, 2, 3); break;
    case xbgr: channels_ = packed(4, 3, 2, 1); break;
  }
}

PixelRect Canvas::visible(const Box& box) const {
  const Box inside = intersection(box, Box::of({0, 0, width(), height()}));
  return inside.empty() ? PixelRect() : inside.rounded();
}

std::array<std::uint8_t, 3> Canvas::levels_of(Color color) const {
  const float red = color.red;
  const float green = color.green;
  const float blue = color.blue;
  if (channels_.size() == 1)
    return {to_level(red * gray_weights[0] + green * gray_weights[1] + blue * gray_weights[2])};
  if (channels_[1].x_shift == 0) return {color.red, color.green, color.blue};
  // The equations of YuvCoefficients, solved for Y, U and V.
  const YuvCoefficients to_rgb = yuv_coefficients(image_.matrix, image_.range);
  const float from_blue = -to_rgb.g_u / to_rgb.b_u;
  const float from_red = -to_rgb.g_v / to_rgb.r_v;
  const float luma = (green + from_blue * blue + from_red * red) / (1 + from_blue + from_red);
  return {to_level(luma / to_rgb.y_gain + to_rgb.y_offset), to_level((blue - luma) / to_rgb.b_u + 128),
          to_level((red - luma) / to_rgb.r_v + 128)};
}

template <class Coverage>
void Canvas::blend(const PixelRect& rect, Color color, const Coverage& coverage) {
  if (rect.width == 0 || rect.height == 0) return;
  const std::array<std::uint8_t, 3> levels = levels_of(color);
  const int right = rect.x + rect.width;
  const int bottom = rect.y + rect.height;
  // A subsampled chroma sample uses the mean coverage of its pixels.
  const auto mean_coverage = [&](const Channel& channel, int column, int row) {
    const int x_end = std::min((column + 1) << channel.x_shift, right);
    const int y_end = std::min((row + 1) << channel.y_shift, bottom);
    int sum = 0;
    for (int y = std::max(row << channel.y_shift, rect.y); y < y_end; ++y) {
      for (int x = std::max(column << channel.x_shift, rect.x); x < x_end; ++x) sum += coverage(x, y);
    }
    return sum >> (channel.x_shift + channel.y_shift);
  };
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const Channel channel = channels_[i];
    for (int row = rect.y >> channel.y_shift; row <= (bottom - 1) >> channel.y_shift; ++row) {
      for (int column = rect.x >> channel.x_shift; column <= (right - 1) >> channel.x_shift; ++column) {
        const int covered =
            channel.x_shift == 0 ? coverage(column, row) : mean_coverage(channel, column, row);
        if (covered > 0) mix(channel.at(column, row), levels[i], covered * color.opacity / max_alpha);
      }
    }
  }
}

void Canvas::fill(const PixelRect& rect, Color color) {
  blend(visible(Box::of(rect)), color, [](int /*x*/, int /*y*/) { return max_alpha; });
}

void Canvas::stamp(const AlphaMask& alpha_mask, int x, int y, Color color) {
  blend(visible(Box::of({x, y, alpha_mask.width, alpha_mask.height})), color,
        [&](int column, int row) -> int {
          return alpha_mask
              .coverage[static_cast<std::size_t>(std::ptrdiff_t{row - y} * alpha_mask.width + column - x)];
        });
}

void Canvas::line(Point from, Point to, float thickness, Color color) {
  if (!is_finite(from) || !is_finite(to)) return;
  if (from.y > to.y) std::swap(from, to);
  const float radius = thickness / 2 + 0.5F;
  const Point along{to.x - from.x, to.y - from.y};
  const float length_squared = std::max(along.x * along.x + along.y * along.y, 1e-6F);
  const auto coverage = [&](int column, int row) {
    const Point offset{static_cast<float>(column) + 0.5F - from.x, static_cast<float>(row) + 0.5F - from.y};
    const float fraction = std::clamp((offset.x * along.x + offset.y * along.y) / length_squared, 0.0F, 1.0F);
    const Point gap{offset.x - fraction * along.x, offset.y - fraction * along.y};
    const float inside = radius - std::sqrt(gap.x * gap.x + gap.y * gap.y);
    return inside > 0 ? static_cast<int>(std::min(inside, 1.0F) * max_alpha) : 0;
  };
  const auto x_at = [&](float y, float if_horizontal) {
    return from.x + along.x * (along.y > 0 ? std::clamp((y - from.y) / along.y, 0.0F, 1.0F) : if_horizontal);
  };
  // Draw in horizontal bands, so that the cost of a slanted line follows its length rather than its bounding
  // box. Bands start on even rows, to line up with subsampled chroma.
  constexpr int band = 8;
  const PixelRect rows = visible({0, from.y - radius, 1, to.y + radius});
  for (int row = rows.y / band * band; row < rows.y + rows.height; row += band) {
    const auto top = static_cast<float>(row);
    const auto [left, right] = std::minmax({x_at(top - radius, 0), x_at(top + band + radius, 1)});
    blend(visible({left - radius, top, right + radius, top + band}), color, coverage);
  }
}

void Canvas::tint(const Mask& mask, const std::array<Color, 256>& colors) {
  const PixelRect rect = visible(mask.area);
  if (rect.width == 0 || rect.height == 0 || mask.width <= 0 || mask.height <= 0) return;
  std::array<std::array<std::uint8_t, 3>, 256> levels{};
  for (std::size_t value = 0; value < colors.size(); ++value) {
    if (colors[value].opacity > 0) levels[value] = levels_of(colors[value]);
  }
  const auto cell_at = [](int pixel, float start, float size, int cells) {
    const float cell = (static_cast<float>(pixel) + 0.5F - start) / size * static_cast<float>(cells);
    return static_cast<std::size_t>(std::fmin(std::fmax(cell, 0.0F), static_cast<float>(cells - 1)));
  };
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const Channel channel = channels_[i];
    const int first = rect.x >> channel.x_shift;
    std::vector<std::size_t> columns;
    for (int column = first; column <= (rect.x + rect.width - 1) >> channel.x_shift; ++column) {
      columns.push_back(cell_at(column << channel.x_shift, mask.area.x0, mask.area.width(), mask.width));
    }
    for (int row = rect.y >> channel.y_shift; row <= (rect.y + rect.height - 1) >> channel.y_shift; ++row) {
      const std::size_t line = cell_at(row << channel.y_shift, mask.area.y0, mask.area.height(), mask.height);
      const std::uint8_t* cells = &mask.cells->at(line * static_cast<std::size_t>(mask.width));
      int column = first;
      for (const std::size_t cell : columns) {
        mix(channel.at(column++, row), levels[cells[cell]][i], colors[cells[cell]].opacity);
      }
    }
  }
}

}  // namespace ocellus
