// Ops that combine the elements along axes.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

enum class ReduceKind : std::uint8_t { sum, mean, product, minimum, maximum };

/// Inputs: the data and the axes. An empty list of axes leaves the data unchanged.
struct Reduce {
  ReduceKind kind = ReduceKind::sum;
  bool keep_dims = false;

  /// The op type name, which depends on the kind: ReduceSum, ReduceMean, ...
  std::string_view name() const;
  void fields(Fields& field) { field("keep_dims", keep_dims); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

struct Softmax {
  std::int64_t axis = -1;
  bool log = false;

  std::string_view name() const { return log ? "LogSoftmax" : "Softmax"; }
  void fields(Fields& field) { field("axis", axis); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Running sums. Inputs: the data and the axis.
struct CumSum {
  /// Whether an element is left out of its own sum.
  bool exclusive = false;
  bool reverse = false;

  static std::string_view name() { return "CumSum"; }
  void fields(Fields& field);
  static std::vector<TensorInfo> infer(Infos inputs);
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
