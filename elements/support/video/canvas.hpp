// Draws shapes and masks directly on a mapped video frame.
#pragma once

#include <vector>

#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

class MappedFrame;

struct Color {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  std::uint8_t opacity = 255;

  constexpr Color with_opacity(std::uint8_t value) const { return {red, green, blue, value}; }
};

/// How much of each pixel a shape covers, from 0 to 255, row by row.
struct AlphaMask {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> coverage;

  AlphaMask() = default;
  AlphaMask(int columns, int rows)
      : width(columns),
        height(rows),
        coverage(static_cast<std::size_t>(columns) * static_cast<std::size_t>(rows)) {}
};

/// Draws on a frame in its own pixel format, touching only the pixels under each shape. Shapes are clipped to
/// the frame.
class Canvas {
 public:
  /// One of Y, U and V, or of R, G and B.
  struct Channel {
    std::uint8_t* start;
    /// The bytes from one row to the next, and from one sample to the next in a row.
    std::ptrdiff_t stride;
    std::ptrdiff_t step;
    /// Chroma subsampling: each sample covers 2^shift pixels.
    int x_shift = 0;
    int y_shift = 0;

    std::uint8_t& at(int column, int row) const { return start[row * stride + column * step]; }
  };

  /// To be drawn on, the frame must be mapped for writing.
  explicit Canvas(const MappedFrame& frame);

  int width() const { return image_.width; }
  int height() const { return image_.height; }
  const std::vector<Channel>& channels() const { return channels_; }

  void fill(const PixelRect& rect, Color color);
  /// Draws the alpha_mask with its top left corner at (x, y).
  void stamp(const AlphaMask& alpha_mask, int x, int y, Color color);
  /// Draws an antialiased line with round ends, so a line from a point to itself is a dot.
  void line(Point from, Point to, float thickness, Color color);
  /// Blends each cell of the mask with the colour that its value indexes.
  void tint(const Mask& mask, const std::array<Color, 256>& colors);

 private:
  PixelRect visible(const Box& box) const;
  /// The colour's value in each of the frame's channels.
  std::array<std::uint8_t, 3> levels_of(Color color) const;
  template <class Coverage>
  void blend(const PixelRect& rect, Color color, const Coverage& coverage);

  ImageView image_;
  std::vector<Channel> channels_;
};

}  // namespace ocellus
