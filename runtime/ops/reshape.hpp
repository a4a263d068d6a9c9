// Ops that read or change a shape, keeping the elements' order. `moved_inputs` counts an op's data inputs.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// Outputs the input's shape as a list of i64.
struct ShapeOf {
  static std::string_view name() { return "ShapeOf"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: the data and the new shape, where one size may be -1.
struct Reshape {
  static constexpr std::size_t moved_inputs = 1;
  /// Whether a size of 0 means "the same as the input's size on this axis".
  bool special_zero = false;

  static std::string_view name() { return "Reshape"; }
  void fields(Fields& field) { field("special_zero", special_zero); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: the data and optionally the axes to remove. Without them, every axis of size 1 is removed.
struct Squeeze {
  static constexpr std::size_t moved_inputs = 1;

  static std::string_view name() { return "Squeeze"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: the data and the new axes' positions in the output.
struct Unsqueeze {
  static constexpr std::size_t moved_inputs = 1;

  static std::string_view name() { return "Unsqueeze"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

}  // namespace ocellus::op
