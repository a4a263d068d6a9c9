// The Resize op, and the interpolation weights that devices share with its reference implementation.
#pragma once

#include "ocellus/runtime/image.hpp"
#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// The filter for one axis: each output position is a weighted sum of `width` input positions (its taps).
struct ResizeTaps {
  std::int64_t width = 1;
  /// Both lists have `width` entries for each output position. Every index is inside the input.
  std::vector<std::int64_t> indices;
  std::vector<float> weights;
};

/// Keys' cubic convolution kernel.
double cubic_weight(double distance, double coefficient);

/// Inputs: the data, then one value for each of `axes`: integer sizes or float scales. A third input is the
/// region for Coordinates::crop, as starts and then ends.
struct Resize {
  using Mode = ResizeMode;
  enum class Coordinates : std::uint8_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    tf_half_pixel,
    asymmetric,
    align_corners,
    crop
  };
  /// `simple` rounds up along an axis that shrinks, and down along any other.
  enum class Rounding : std::uint8_t { prefer_floor, prefer_ceil, floor, ceil, simple };
  /// Whether sizes are met exactly, or are bounds for one scale that all the axes share.
  enum class Aspect : std::uint8_t { stretch, not_larger, not_smaller };

  Mode mode = Mode::linear;
  /// The axes to resize. Empty means all.
  std::vector<std::int64_t> axes;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::prefer_floor;
  float cubic_coefficient = -0.75F;
  bool exclude_outside = false;  ///< If true, taps outside the input get no weight.
  bool antialias = false;
  float extrapolation_value = 0;  ///< The output where a crop region reaches outside the input.
  Aspect aspect = Aspect::stretch;

  static std::string_view name() { return "Resize"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
  /// The taps of every axis, given the second input. Does not support Coordinates::crop.
  std::vector<ResizeTaps> taps(const Shape& input, const Tensor& sizes_or_scales) const;
};

}  // namespace ocellus::op
