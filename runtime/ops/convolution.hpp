// Convolution and transposed convolution over any number of spatial axes.
#pragma once

#include "runtime/ops/window.hpp"

namespace ocellus::op {

/// Inputs: [N, C, spatial...], weights [M, C / groups, kernel...], and optionally a bias [M].
struct Convolution {
  Window window;
  std::int64_t groups = 1;

  static std::string_view name() { return "Convolution"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: [N, C, spatial...], weights [C, M / groups, kernel...], and optionally a bias [M].
struct TransposedConvolution {
  Window window;
  std::int64_t groups = 1;
  Shape output_padding;
  /// The output's spatial size. If it is set, the padding is derived from it.
  Shape output_size;

  static std::string_view name() { return "TransposedConvolution"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
  /// The window with explicit padding: input position i and kernel position k add to output position i *
  /// stride + k * dilation - pads_begin.
  Window resolved_window(const Shape& input_size, const Shape& kernel_size) const;
};

}  // namespace ocellus::op
