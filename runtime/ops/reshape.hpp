// Ops that read or change a shape and leave the elements in their order.
#pragma once

#include "ocellus/runtime/op.hpp"

namespace ocellus::op {

/// Gives i64 sizes.
struct ShapeOf {
  static std::string_view name() { return "ShapeOf"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: the data and the new shape, where one size may be -1.
struct Reshape {
  static constexpr std::size_t moved_inputs = 1;
  /// Whether a size of 0 copies the input's.
  bool special_zero = false;

  static std::string_view name() { return "Reshape"; }
  void fields(Fields& field) { field("special_zero", special_zero); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: the data and optionally the axes; without them, every axis of size 1 goes.
struct Squeeze {
  static constexpr std::size_t moved_inputs = 1;

  static std::string_view name() { return "Squeeze"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: the data and the new axes' places in the output.
struct Unsqueeze {
  static constexpr std::size_t moved_inputs = 1;

  static std::string_view name() { return "Unsqueeze"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

}  // namespace ocellus::op
