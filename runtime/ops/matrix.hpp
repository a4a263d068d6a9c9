#pragma once

#include "runtime/graph/op.hpp"

namespace ocellus::op {

/// As numpy.matmul, after swapping the last two axes of an operand that is to be transposed.
struct MatMul {
  bool transpose_a = false;
  bool transpose_b = false;

  static std::string_view name() { return "MatMul"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
