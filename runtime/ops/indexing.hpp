// Ops that read or write elements by index. Negative indices count from the end.
#pragma once

#include "ocellus/runtime/op.hpp"  // Explains Infos, Tensors and the functions that each op has.

namespace ocellus::op {

/// Inputs: the data and the indices.
struct Gather {
  static constexpr std::size_t moved_inputs = 1;  ///< How many leading inputs are data that is only copied.
  std::int64_t axis = 0;
  std::int64_t batch_dims = 0;
  /// Whether an index that is out of range gives zeros, as in OpenVINO, instead of an error.
  bool zero_outside = false;

  /// Converts indices to positions from 0 on an axis of this size. -1 stands for zeros.
  Shape positions(Shape indices, std::int64_t size) const;
  static std::string_view name() { return "Gather"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: the data, and indices of the same rank. Each output element is read from the same position in the
/// data, except along `axis`, where the index gives the position.
struct GatherElements {
  std::int64_t axis = 0;

  static std::string_view name() { return "GatherElements"; }
  void fields(Fields& field) { field("axis", axis); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: the data and indices whose last axis holds positions in the data's axes after `batch_dims`.
struct GatherND {
  std::int64_t batch_dims = 0;

  static std::string_view name() { return "GatherND"; }
  void fields(Fields& field) { field("batch_dims", batch_dims); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// How an update is combined with the existing element.
enum class ScatterMode : std::uint8_t { replace, sum, product, minimum, maximum };

/// Inputs: the data, indices as for GatherElements, and updates of the indices' shape.
struct ScatterElements {
  std::int64_t axis = 0;
  ScatterMode mode = ScatterMode::replace;

  static std::string_view name() { return "ScatterElements"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Inputs: the data, indices as for GatherND, and updates of the shape that GatherND would give.
struct ScatterND {
  ScatterMode mode = ScatterMode::replace;

  static std::string_view name() { return "ScatterND"; }
  void fields(Fields& field) { field("reduction", mode); }
  static std::vector<TensorInfo> infer(Infos inputs);
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// The positions of the elements that are not zero, as i64 [rank, count].
struct NonZero {
  static std::string_view name() { return "NonZero"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Inputs: start, stop and step, single values of one type.
struct Range {
  static std::string_view name() { return "Range"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

}  // namespace ocellus::op
