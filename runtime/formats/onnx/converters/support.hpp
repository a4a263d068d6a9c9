// Helpers that the built-in converters of ONNX ops share.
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

/// The end index of a slice that runs to the end of its axis.
inline constexpr std::int64_t to_the_end = INT64_MAX;

std::int64_t integer(const OnnxNode& node, std::string_view name, std::int64_t absent);
/// Maps a string attribute to a value. An absent attribute gives the first choice.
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
/// The input, or null if it is omitted or has no elements.
Port nonempty_input(const OnnxNode& node, std::size_t index);
/// The port's value if it is a constant, and otherwise null.
Tensor constant_value(const Port& port);
/// A scalar constant.
Port number(double value, ElementType type);
/// Reshapes a tensor with one element to a scalar.
Port as_scalar(const Port& x);
/// Reshapes to one dimension.
Port flattened(const Port& x);
/// Reshapes to a matrix: the axes before `axis` become the rows, and the others the columns.
Port as_matrix(const Port& x, std::int64_t axis);
/// Adds `size` to negative indices, which count from the end.
Port wrapped(const Port& indices, const Port& size);
/// Expands `amounts`, given for `axes`, to a list for every axis of `x`, with zeros for the other axes.
Port for_all_axes(const Port& amounts, const Port& axes, const Port& x);
/// The index of the first maximum or minimum along an axis. The axis is kept, with size 1.
Port first_extreme_index(const Port& x, std::int64_t axis, bool largest);

op::Window window_of(const OnnxNode& node);
/// A convolution of `inputs`, with the node's attributes.
Port convolve(const OnnxNode& node, Ports inputs);
/// Computes alpha * A * B + beta * C, with the node's attributes. `c` may be null.
Port build_gemm(const OnnxNode& node, const Port& a, const Port& b, const Port& c);
/// If `x` is the output of ConvInteger or MatMulInteger, returns the same operation in f32, which devices run
/// faster. Returns null for any other tensor.
Port integer_gemm_in_float(const Port& x);
/// Builds the node's LSTM, with `operands` in place of its first three inputs.
Ports lstm_with(const OnnxNode& node, const std::array<Port, 3>& operands);
Ports max_pool(const OnnxNode& node, const Port& x);
Port average_pool(const OnnxNode& node, const Port& x);
/// Reduces over all the spatial axes.
Port global_pool(ReduceKind kind, const Port& x);
/// Softmax over all the axes from `axis` on, as it was defined before opset 13.
Port softmax_from(const Port& x, std::int64_t axis, bool log);

}  // namespace ocellus::onnx_format
