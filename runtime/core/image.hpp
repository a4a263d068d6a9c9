// Pictures as cameras give them, and how one is laid into a model's input.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ocellus {

/// Packed formats name their bytes in memory order; x is alpha or padding.
enum class PixelFormat : std::uint8_t { i420, nv12, yuy2, gray8, rgb, bgr, rgbx, bgrx, xrgb, xbgr };
enum class ColorMatrix : std::uint8_t { bt601, bt709, bt2020 };
enum class ColorRange : std::uint8_t { limited, full };

/// Borrowed pixels. The matrix and the range apply to the YUV formats.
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

/// The part of a picture that is resized, and where in the tensor it lands. The rest of the tensor is
/// padding.
struct Placement {
  PixelRect source;
  PixelRect target;

  /// From the tensor's pixels back to the picture's.
  float source_x(float x) const;
  float source_y(float y) const;
  bool operator==(const Placement&) const = default;
};

enum class Fit : std::uint8_t { stretch, letterbox, crop };
/// Where a letterboxed picture sits. A crop is always central.
enum class Align : std::uint8_t { center, top_left };

Placement place(const PixelRect& region, int tensor_width, int tensor_height, Fit fit, Align align);

enum class ColorOrder : std::uint8_t { rgb, bgr, gray };

/// One f32 picture as a model takes it. Pixels are 0 to 255 and, like the padding, become (x - mean) / scale.
/// The arrays are in the tensor's channel order.
struct ImageTensorFormat {
  int width = 0;
  int height = 0;
  ColorOrder color = ColorOrder::rgb;
  bool channels_last = false;
  std::array<float, 3> pad{0, 0, 0};
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> scale{1, 1, 1};

  int channels() const { return color == ColorOrder::gray ? 1 : 3; }
  bool operator==(const ImageTensorFormat&) const = default;
};

/// With luma = (Y - y_offset) * y_gain, and U and V less 128: R = luma + r_v V, G = luma + g_u U + g_v V, and
/// B = luma + b_u U, each clamped to 0..255.
struct YuvCoefficients {
  float y_offset, y_gain, r_v, g_u, g_v, b_u;
};

YuvCoefficients yuv_coefficients(ColorMatrix matrix, ColorRange range);

/// The weights of R, G and B in grey (BT.601).
inline constexpr std::array<float, 3> gray_weights{0.299F, 0.587F, 0.114F};

}  // namespace ocellus
