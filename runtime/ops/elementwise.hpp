// Elementwise ops. Operands broadcast as in NumPy.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

enum class UnaryKind : std::uint8_t {
  abs,
  negate,
  sign,
  floor,
  ceiling,
  round,  // Halves go to the even neighbour.
  sqrt,
  exp,
  log,
  erf,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  relu,
  leaky_relu,  // x < 0 ? alpha x : x
  clamp,       // min(max(x, alpha), beta)
  elu,         // x < 0 ? alpha (e^x - 1) : x
  sigmoid,
  hard_sigmoid,  // clamp(alpha x + beta, 0, 1)
  swish,         // x sigmoid(x)
  hard_swish,    // x clamp(x / 6 + 0.5, 0, 1)
  softplus,
  mish,
  gelu,
  gelu_tanh,
  is_nan,
  logical_not,
  bitwise_not,
};

struct Unary {
  UnaryKind kind = UnaryKind::relu;
  float alpha = 0;
  float beta = 0;

  /// The op type name, which depends on the kind: Relu, Ceiling, ...
  std::string_view name() const;
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
  /// Applies the function to one value.
  float operator()(float x) const;
};

enum class BinaryKind : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,  // Integers round towards zero.
  power,
  minimum,
  maximum,
  prelu,      // a < 0 ? a b : a
  mod,        // The remainder has the sign of a.
  floor_mod,  // The remainder has the sign of b.
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  logical_and,
  logical_or,
  logical_xor,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  shift_left,
  shift_right,
};

/// Both operands must have the same element type.
struct Binary {
  BinaryKind kind = BinaryKind::add;

  /// The op type name, which depends on the kind: Add, Multiply, ...
  std::string_view name() const;
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: condition, then, else.
struct Select {
  static std::string_view name() { return "Select"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Converts the element type, by the rules of convert_elements().
struct Convert {
  ElementType type = ElementType::f32;

  static std::string_view name() { return "Convert"; }
  void fields(Fields& field) { field("destination_type", type); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  static void evaluate(Tensors inputs, Tensors outputs);
};

}  // namespace ocellus::op
