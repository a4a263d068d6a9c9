// Ops that sample an image at fractional positions.
#pragma once

#include "ocellus/runtime/image.hpp"
#include "runtime/ops/window.hpp"

namespace ocellus::op {

/// Inputs: [N, C, spatial...] and a grid [N, output size..., one coordinate for each spatial axis].
/// Coordinates run from -1 to 1 and start with the last axis.
struct GridSample {
  enum class Mode : std::uint8_t { nearest, linear, cubic };
  enum class Padding : std::uint8_t { zeros, border, reflection };

  Mode mode = Mode::linear;
  Padding padding = Padding::zeros;
  bool align_corners = false;

  /// Converts a coordinate of the grid to pixels.
  float position(float coordinate, std::int64_t size) const;
  /// The padding that gives the pixels outside the image.
  PadMode pad_mode() const;
  static std::string_view name() { return "GridSample"; }
  void fields(Fields& field);
  static std::vector<TensorInfo> infer(Infos inputs);
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: [N, C, H, W], regions [R, 4] as x1, y1, x2, y2, and each region's batch index [R]. The output is
/// [R, C, height, width].
struct RoiAlign {
  /// `maximum` is over the interpolated samples of a bin; `maximum_term`, which is ONNX's, is over the
  /// weighted corners of every sample.
  enum class Mode : std::uint8_t { average, maximum, maximum_term };

  std::int64_t height = 1;
  std::int64_t width = 1;
  /// Samples along each side of a bin. 0 takes one for each pixel.
  std::int64_t sampling_ratio = 0;
  float spatial_scale = 1;
  Mode mode = Mode::average;
  /// Whether scaled regions move back by half a pixel. Otherwise they are at least a pixel wide.
  bool half_pixel = false;

  static std::string_view name() { return "RoiAlign"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// One axis of a RoiAlign's region, divided into bins that are sampled evenly.
struct RoiBins {
  /// `count` is the number of bins, and `side` is the image's size.
  RoiBins(const RoiAlign& op, float from, float to, std::int64_t count, std::int64_t side);

  /// A sample's position in pixels.
  float at(std::int64_t bin, std::int64_t sample) const;

  float start;
  float size;
  std::int64_t samples;  ///< In each bin.
};

/// A 2D convolution in which each kernel element (tap) reads at an offset. Inputs: [N, C, H, W], weights as
/// for Convolution, offsets [N, offset_groups * taps * 2, output size...] as y and x, and optionally a mask
/// with one channel per tap.
struct DeformableConvolution {
  Window window;
  std::int64_t groups = 1;
  std::int64_t offset_groups = 1;

  static std::string_view name() { return "DeformableConvolution"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
