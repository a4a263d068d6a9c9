// The ops at a graph's boundary: inputs, constants, outputs, and the variables that keep state between
// inferences.
#pragma once

#include "ocellus/runtime/node.hpp"

namespace OCELLUS_API ocellus {
namespace op {

struct Parameter {
  ElementType type = ElementType::f32;
  PartialShape shape;

  static std::string_view name() { return "Parameter"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  static void evaluate(Tensors inputs, Tensors outputs);
};

struct Constant {
  Tensor value;

  static std::string_view name() { return "Constant"; }
  void fields(Fields& field) { field("value", value); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

struct Result {
  static std::string_view name() { return "Result"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Reads a variable: the value that its Assign stored in the previous inference. The initial value is the
/// optional input, or zeros. With an input, the type is the input's, and so is the shape unless `shape` has a
/// rank.
struct ReadValue {
  std::string variable;
  ElementType type = ElementType::f32;
  PartialShape shape = PartialShape::dynamic();

  static std::string_view name() { return "ReadValue"; }
  void fields(Fields& field);
  std::vector<TensorInfo> infer(Infos inputs) const;
  /// Outputs the initial value. If the variable has no initialiser, each dynamic dimension starts as 1.
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Stores a variable's value for the next inference. It is a sink: it has no outputs, and the model lists it
/// beside its results.
struct Assign {
  std::string variable;

  static std::string_view name() { return "Assign"; }
  void fields(Fields& field) { field("variable_id", variable); }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors /*inputs*/, Tensors /*outputs*/) {}
};

}  // namespace op
}  // namespace ocellus

namespace OCELLUS_API ocellus {

/// `name` names both the node and its tensor.
NodePtr parameter(ElementType type, PartialShape shape, const std::string& name = {});
/// Shares the tensor, which must not change afterwards.
NodePtr constant(Tensor value, std::string name = {});

}  // namespace ocellus
