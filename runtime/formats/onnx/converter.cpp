// The public API for ONNX converters: OnnxNode, onnx_op() and onnx_element_type().
#include "ocellus/runtime/onnx.hpp"

#include <algorithm>
#include <array>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/converters/builtin.hpp"

namespace ocellus {

ElementType onnx_element_type(std::int64_t code) {
  using enum ElementType;
  switch (code) {
    case 1: return f32;
    case 2: return u8;
    case 3: return i8;
    case 4: return u16;
    case 5: return i16;
    case 6: return i32;
    case 7: return i64;
    case 9: return boolean;
    case 10: return f16;
    case 11: return f64;
    case 12: return u32;
    case 13: return u64;
    case 16: return bf16;
    case 0: fail("the element type is missing");
    case 8: unsupported("strings are not supported");
    case 14:
    case 15: unsupported("complex numbers are not supported");
    case 21:
    case 22: unsupported("4-bit integers are supported only for quantisation and casts");
    default:
      unsupported("element type {} is not supported: integers need 4 bits or more, and floats 16", code);
  }
}

Ports onnx_op(std::string_view type, Ports inputs, OnnxNode::Attributes attributes, std::size_t outputs,
              std::int64_t opset) {
  using namespace onnx_format;
  return with_context(
      [&] { return message("ONNX op {}", type); },
      [&] {
        const Builtin* builtin = find_builtin(type);
        if (builtin == nullptr) unsupported("the op is not supported");
        if (builtin->convert == nullptr) unsupported("an op with subgraphs is built with op::If or op::Loop");
        while (!inputs.empty() && !inputs.back()) inputs.pop_back();
        const ElementType float_type = prepare_inputs(*builtin, inputs);
        const OnnxNode node(std::string(type), opset, std::move(inputs), outputs, std::move(attributes));
        Ports results = finish_outputs(node, builtin->convert(node), float_type);
        check(results.size() >= outputs, "it has {} outputs, but {} are asked for", results.size(), outputs);
        results.resize(outputs);
        std::ranges::for_each(results, expect_tensor);
        return results;
      });
}

OnnxNode::OnnxNode(std::string op_type, std::int64_t opset, Ports inputs, std::size_t output_count,
                   Attributes attributes)
    : op_type_(std::move(op_type)),
      opset_(opset),
      inputs_(std::move(inputs)),
      output_count_(output_count),
      attributes_(std::move(attributes)) {}

const Port& OnnxNode::input(std::size_t index) const {
  check(has_input(index), "input {} is missing", index);
  return inputs_[index];
}

const Ports& OnnxNode::inputs() const {
  for (std::size_t i = 0; i < inputs_.size(); ++i) input(i);
  return inputs_;
}

const OnnxAttribute& OnnxNode::attribute(std::string_view name) const {
  const auto found = attributes_.find(name);
  check(found != attributes_.end(), "attribute '{}' is missing", name);
  read_.insert(&found->second);
  return found->second;
}

std::vector<std::string> OnnxNode::unread_attributes() const {
  std::vector<std::string> names;
  for (const auto& [name, value] : attributes_) {
    if (!read_.contains(&value)) names.push_back(name);
  }
  return names;
}

Tensor OnnxNode::numbers(std::string_view name, bool list) const {
  const OnnxAttribute* value = &attribute(name);
  if (list) {
    if (const auto* values = std::get_if<Shape>(value)) return Tensor::of({std::ssize(*values)}, *values);
    if (const auto* values = std::get_if<std::vector<float>>(value))
      return Tensor::of({std::ssize(*values)}, *values);
  } else {
    if (const auto* number = std::get_if<std::int64_t>(value)) return Tensor::scalar(*number);
    if (const auto* number = std::get_if<float>(value)) return Tensor::scalar(*number);
  }
  wrong_kind(name);
}

void OnnxNode::wrong_kind(std::string_view name) const {
  // In the order of OnnxAttribute.
  constexpr std::array kinds{"an integer",         "a float",          "a string",         "a tensor",
                             "a list of integers", "a list of floats", "a list of strings"};
  fail("attribute '{}' is {}, which is not the kind expected", name, kinds.at(attribute(name).index()));
}

}  // namespace ocellus
