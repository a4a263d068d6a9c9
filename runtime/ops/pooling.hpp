// Pooling over the spatial axes of [N, C, spatial...]. Global pooling is a Reduce.
#pragma once

#include "runtime/ops/window.hpp"

namespace ocellus::op {

struct MaxPool {
  Window window;
  /// Adds an i64 output: where each maximum is in the flattened input.
  bool with_indices = false;

  static std::string_view name() { return "MaxPool"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

struct AvgPool {
  Window window;
  /// Whether padding counts in the divisor. Positions beyond the padding (see Window::ceil) never count.
  bool count_padding = false;

  static std::string_view name() { return "AvgPool"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
