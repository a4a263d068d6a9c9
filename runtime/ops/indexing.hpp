// Ops that read or write elements by index. Negative indices count from the end.
#pragma once

#include "runtime/graph/op.hpp"

namespace ocellus::op {

/// Inputs: the data and the indices.
struct Gather {
  static constexpr std::size_t moved_inputs = 1;
  std::int64_t axis = 0;
  std::int64_t batch_dims = 0;

  static std::string_view name() { return "Gather"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
