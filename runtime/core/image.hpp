// How an image is resized, padded and normalised into a model's input tensor.
#pragma once

#include <optional>

#include "ocellus/runtime/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

enum class Fit : std::uint8_t { stretch, letterbox, crop };
/// Where a letterboxed image sits in the tensor. A crop is always centred.
enum class Align : std::uint8_t { center, top_left };

Placement place(const PixelRect& region, int tensor_width, int tensor_height, Fit fit, Align align);

enum class ColorOrder : std::uint8_t { rgb, bgr, gray };

enum class Interpolation : std::uint8_t { bilinear, bicubic, nearest, lanczos };

/// How the pixels of a resized image are computed.
struct Resampling {
  Interpolation interpolation = Interpolation::bilinear;
  /// With this, the filter is Pillow's, which widens as the image shrinks. Without it, it is OpenCV's.
  bool antialias = false;
  /// Set for an image that is cropped after it is resized: the whole region, and its place, which reaches
  /// beyond the tensor. The kernels then sample by this, because the crop's edges fall between source pixels.
  std::optional<Placement> uncropped;

  bool operator==(const Resampling&) const = default;
};

/// The format of one f32 image in a model's input. Pixel values and padding values are 0 to 255, and are
/// normalised to (x - mean) / scale. The arrays are in the tensor's channel order.
struct ImageTensorFormat {
  int width = 0;
  int height = 0;
  ColorOrder color = ColorOrder::rgb;
  bool channels_last = false;
  std::array<float, 3> pad{0, 0, 0};
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> scale{1, 1, 1};
  Resampling resampling{};

  int channels() const { return color == ColorOrder::gray ? 1 : 3; }
  bool operator==(const ImageTensorFormat&) const = default;
};

/// The coefficients for YUV to RGB. With luma = (Y - y_offset) * y_gain, and 128 subtracted from U and V: R =
/// luma + r_v V, G = luma + g_u U + g_v V, and B = luma + b_u U, each clamped to 0..255.
struct YuvCoefficients {
  float y_offset, y_gain, r_v, g_u, g_v, b_u;
};

YuvCoefficients yuv_coefficients(ColorMatrix matrix, ColorRange range);

/// The weights of R, G and B in grey (BT.601).
inline constexpr std::array<float, 3> gray_weights{0.299F, 0.587F, 0.114F};

}  // namespace ocellus
