#include "ocellus/runtime/terminals.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"

namespace ocellus::op {

void Parameter::fields(Fields& field) {
  field("element_type", type);
  field("shape", shape);
}

std::vector<TensorInfo> Parameter::infer(Infos inputs) const {
  expect_inputs(inputs, 0);
  return {{type, shape}};
}

void Parameter::evaluate(Tensors /*inputs*/, Tensors /*outputs*/) { fail("it has no value outside a model"); }

std::vector<TensorInfo> Constant::infer(Infos inputs) const {
  expect_inputs(inputs, 0);
  return {TensorInfo::of(value)};
}

void Constant::evaluate(Tensors /*inputs*/, Tensors outputs) const { outputs[0].copy_from(value); }

std::vector<TensorInfo> Result::infer(Infos inputs) {
  expect_inputs(inputs, 1);
  return {inputs[0]};
}

void Result::evaluate(Tensors inputs, Tensors outputs) { outputs[0].copy_from(inputs[0]); }

void ReadValue::fields(Fields& field) {
  field("variable_id", variable);
  field("variable_type", type);
  field("variable_shape", shape);
}

std::vector<TensorInfo> ReadValue::infer(Infos inputs) const {
  expect_inputs(inputs, 0, 1);
  if (inputs.empty()) {
    check(shape.has_rank(), "variable '{}' needs a shape or an initialiser", variable);
    return {{type, shape}};
  }
  check(shape.compatible(inputs[0].shape), "variable '{}' is {}, but its initialiser is {}", variable, shape,
        inputs[0].shape);
  return {{inputs[0].type, shape.has_rank() ? shape : inputs[0].shape}};
}

void ReadValue::evaluate(Tensors inputs, Tensors outputs) const {
  if (!inputs.empty()) return outputs[0].copy_from(inputs[0]);
  Shape sizes;
  for (const Dimension size : shape.dimensions()) sizes.push_back(size.is_static() ? size.size() : 1);
  outputs[0].copy_from(Tensor(type, sizes));
}

std::vector<TensorInfo> Assign::infer(Infos inputs) {
  expect_inputs(inputs, 1);
  return {};
}

}  // namespace ocellus::op

namespace ocellus {

NodePtr parameter(ElementType type, PartialShape shape, const std::string& name) {
  NodePtr node = make_node(op::Parameter{type, std::move(shape)}, {}, name);
  if (!name.empty()) node->output().add_name(name);
  return node;
}

NodePtr constant(Tensor value, std::string name) {
  return make_node(op::Constant{std::move(value)}, {}, std::move(name));
}

void expect_fit(const Port& port, const Tensor& tensor) {
  const TensorInfo& declared = port.info();
  const auto fits_shape = [&] {
    return !declared.shape.has_rank() ||
           std::ranges::equal(declared.shape.dimensions(), tensor.shape(),
                              [](Dimension wanted, std::int64_t size) { return wanted.compatible(size); });
  };
  if (tensor && tensor.type() == declared.type && fits_shape()) return;
  fail("a tensor of {} is incompatible with '{}', which is declared as {}", tensor, port.any_name(),
       declared);
}

void copy_results(Tensors results, Tensors outputs) {
  check(results.size() == outputs.size(), "expected {} output tensors, found {}", results.size(),
        outputs.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    check(outputs[i].type() == results[i].type(), "output {} is {}, but its tensor is {}", i, results[i],
          outputs[i]);
    outputs[i].copy_from(results[i]);
  }
}

}  // namespace ocellus
