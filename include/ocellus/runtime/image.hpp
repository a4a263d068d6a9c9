// Images in the pixel formats that cameras and decoders produce, and their placement in a model's input
// tensor.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ocellus/api.h"

namespace OCELLUS_API ocellus {

/// Packed formats name their bytes in memory order; x is alpha or padding.
enum class PixelFormat : std::uint8_t { i420, nv12, yuy2, gray8, rgb, bgr, rgbx, bgrx, xrgb, xbgr };
enum class ColorMatrix : std::uint8_t { bt601, bt709, bt2020 };
enum class ColorRange : std::uint8_t { limited, full };

/// A view of pixels that it does not own. The matrix and the range apply to the YUV formats.
struct ImageView {
  static constexpr int max_side = 16384;

  struct Plane {
    const std::uint8_t* data = nullptr;
    std::ptrdiff_t stride = 0;
  };

  PixelFormat format = PixelFormat::i420;
  int width = 0;
  int height = 0;
  std::array<Plane, 3> planes{};
  ColorMatrix matrix = ColorMatrix::bt601;
  ColorRange range = ColorRange::limited;
};

struct PixelRect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
  bool operator==(const PixelRect&) const = default;
};

/// The part of an image that is resized (`source`), and where it goes in the tensor (`target`). The rest of
/// the tensor is padding.
struct Placement {
  PixelRect source;
  PixelRect target;

  /// These map a coordinate from the tensor's pixels back to the image's.
  float source_x(float x) const;
  float source_y(float y) const;
  bool operator==(const Placement&) const = default;
};

enum class ResizeMode : std::uint8_t { nearest, linear, cubic, area };
enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

}  // namespace ocellus
