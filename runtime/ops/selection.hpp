// Ops that pick elements by comparing them. Indices are i64.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// Inputs: the data and k. Outputs: the values, best first, and their indices. Of equal values the earlier
/// wins, and NaN counts as the largest.
struct TopK {
  std::int64_t axis = -1;
  bool largest = true;

  static std::string_view name() { return "TopK"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Outputs: the distinct slices along `axis`, the index of each one's first occurrence, the inverse indices
/// (which distinct slice each input slice is), and the counts.
struct Unique {
  std::int64_t axis = 0;
  /// If false, the slices are in the order of their first occurrence.
  bool sorted = true;

  static std::string_view name() { return "Unique"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: boxes [N, B, 4], scores [N, C, B], the maximum number of boxes per class, the IoU above which a
/// box is dropped, and optionally the score that a box must exceed. The output is [kept, 3]: batch index,
/// class and box index, sorted by batch index, class and descending score.
struct NonMaxSuppression {
  /// Whether a box is its centre and size, rather than two opposite corners.
  bool center_boxes = false;

  static std::string_view name() { return "NonMaxSuppression"; }
  void fields(Fields& field) { field("center_boxes", center_boxes); }
  static std::vector<TensorInfo> infer(Infos inputs);
  void evaluate(Tensors inputs, Tensors outputs) const;
};

}  // namespace ocellus::op
