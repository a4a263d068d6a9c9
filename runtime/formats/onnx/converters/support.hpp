// What the built-in converters share.
#pragma once

#include <array>

#include "runtime/formats/onnx/converters/builtin.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/rules.hpp"
#include "runtime/ops/window.hpp"

namespace ocellus::onnx_format {

using op::BinaryKind;
using op::ReduceKind;
using op::UnaryKind;

/// The end of a slice that takes the rest.
inline constexpr std::int64_t to_the_end = INT64_MAX;

std::int64_t integer(const OnnxNode& node, std::string_view name, std::int64_t absent);
/// What a string attribute stands for. If it is absent, the first choice.
template <class Enum>
Enum choice(const OnnxNode& node, std::string_view name,
            std::initializer_list<std::pair<std::string_view, Enum>> choices) {
  const std::string given = node.attribute(name, std::string(choices.begin()->first));
  for (const auto& [text, value] : choices) {
    if (text == given) return value;
  }
  unsupported("{} '{}' is not supported", name, given);
}
/// A list of integers that was an attribute in older opsets and is an input in newer ones. Null if it is
/// neither.
Port list_argument(const OnnxNode& node, std::size_t index, std::string_view name);
/// Null if the input is left out or has no elements.
Port nonempty_input(const OnnxNode& node, std::size_t index);
/// Null unless the port is a constant.
Tensor constant_value(const Port& port);
/// A scalar constant.
Port number(double value, ElementType type);
/// Of a tensor with one element.
Port as_scalar(const Port& x);
/// The elements in a list.
Port flattened(const Port& x);
/// As a matrix, with the axes before `axis` as rows.
Port as_matrix(const Port& x, std::int64_t axis);
/// Counts negative indices from the end.
Port wrapped(const Port& indices, const Port& size);
/// Amounts for some axes of `x`, as a list for all of them with zeros for the rest.
Port for_all_axes(const Port& amounts, const Port& axes, const Port& x);
/// Where the first extreme value is along an axis, which stays with size 1.
Port first_extreme(const Port& x, std::int64_t axis, bool largest);

op::Window window_of(const OnnxNode& node);
/// The node's convolution, on these inputs.
Port convolve(const OnnxNode& node, Ports inputs);
/// alpha A B + beta C, as the node's attributes say. `c` may be null.
Port general_product(const OnnxNode& node, const Port& a, const Port& b, const Port& c);
/// What ConvInteger or MatMulInteger gave, as the same product in f32, which devices run faster. Null for any
/// other tensor.
Port product_in_float(const Port& x);
/// The node's LSTM, with others in place of its first three inputs.
Ports lstm_with(const OnnxNode& node, const std::array<Port, 3>& operands);
Ports max_pool(const OnnxNode& node, const Port& x);
Port average_pool(const OnnxNode& node, const Port& x);
/// Over all the spatial axes.
Port global_pool(ReduceKind kind, const Port& x);
/// Over the axes from `axis` on, as Softmax was before opset 13.
Port softmax_from(const Port& x, std::int64_t axis, bool log);

}  // namespace ocellus::onnx_format
