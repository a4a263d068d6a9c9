#include "runtime/formats/ir/vocabulary.hpp"

#include <algorithm>

#include "runtime/ops/builder.hpp"
#include "runtime/ops/detection.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/suppression.hpp"

namespace ocellus::ir {
namespace {

template <class Kind>
struct Row {
  std::string_view type;
  Kind kind;
  std::int64_t opset = 1;
};

constexpr auto unary_rows = [] {
  using enum op::UnaryKind;
  return std::to_array<Row<op::UnaryKind>>({
      {"Abs", abs},
      {"Negative", negate},
      {"Sign", sign},
      {"Floor", floor},
      {"Ceiling", ceiling},
      {"Sqrt", sqrt},
      {"Exp", exp},
      {"Log", log},
      {"Erf", erf},
      {"Sin", sin},
      {"Cos", cos},
      {"Tan", tan},
      {"Asin", asin},
      {"Acos", acos},
      {"Atan", atan},
      {"Sinh", sinh},
      {"Cosh", cosh},
      {"Tanh", tanh},
      {"Asinh", asinh, 4},
      {"Acosh", acosh, 4},
      {"Atanh", atanh, 4},
      {"ReLU", relu},
      {"Relu", relu},
      {"Elu", elu},
      {"Sigmoid", sigmoid},
      {"Swish", swish, 4},
      {"HSwish", hard_swish, 4},
      {"SoftPlus", softplus, 4},
      {"Mish", mish, 4},
      {"IsNaN", is_nan, 10},
      {"LogicalNot", logical_not},
      {"BitwiseNot", bitwise_not, 13},
  });
}();

constexpr auto binary_rows = [] {
  using enum op::BinaryKind;
  return std::to_array<Row<op::BinaryKind>>({
      {"Add", add},
      {"Subtract", subtract},
      {"Multiply", multiply},
      {"Power", power},
      {"Minimum", minimum},
      {"Maximum", maximum},
      {"Mod", mod},
      {"FloorMod", floor_mod},
      {"Equal", equal},
      {"NotEqual", not_equal},
      {"Less", less},
      {"LessEqual", less_equal},
      {"Greater", greater},
      {"GreaterEqual", greater_equal},
      {"LogicalAnd", logical_and},
      {"LogicalOr", logical_or},
      {"LogicalXor", logical_xor},
      {"Xor", logical_xor},
      {"BitwiseAnd", bitwise_and, 13},
      {"BitwiseOr", bitwise_or, 13},
      {"BitwiseXor", bitwise_xor, 13},
      {"BitwiseLeftShift", shift_left, 15},
      {"BitwiseRightShift", shift_right, 15},
  });
}();

constexpr auto reduce_rows = [] {
  using enum op::ReduceKind;
  return std::to_array<Row<op::ReduceKind>>({{"ReduceSum", sum},
                                             {"ReduceMean", mean},
                                             {"ReduceProd", product},
                                             {"ReduceMin", minimum},
                                             {"ReduceMax", maximum}});
}();

}  // namespace

const std::vector<DirectLayer>& direct_layers() {
  static const std::vector<DirectLayer> layers = [] {
    std::vector<DirectLayer> all{
        {"Select", 1, op::Select{}},
        {"MatMul", 1, op::MatMul{}},
        {"FakeQuantize", 1, op::FakeQuantize{}},
        {"SoftMax", 8, op::Softmax{.axis = 1}},
        {"Softmax", 8, op::Softmax{.axis = 1}},
        {"LogSoftmax", 5, op::Softmax{.axis = 1, .log = true}},
        {"CumSum", 3, op::CumSum{}},
        {"Reshape", 1, op::Reshape{}},
        {"Squeeze", 1, op::Squeeze{}},
        {"Unsqueeze", 1, op::Unsqueeze{}},
        {"Concat", 1, op::Concat{}},
        {"Slice", 8, op::Slice{}},
        {"Tile", 1, op::Tile{}},
        {"GatherElements", 6, op::GatherElements{}},
        {"GatherND", 8, op::GatherND{}},
        {"PriorBox", 8, op::PriorBox{}},
        {"PriorBoxClustered", 1, op::PriorBoxClustered{}},
        {"RegionYolo", 1, op::RegionYolo{}},
        {"MulticlassNms", 9, op::MulticlassNms{}},
        {"MatrixNms", 8, op::MatrixNms{}},
        {"Proposal", 4, op::Proposal{}},
        {"CTCGreedyDecoder", 1, op::CtcGreedyDecoder{}},
        {"CTCGreedyDecoderSeqLen", 6, op::CtcGreedyDecoderSeqLen{}},
    };
    for (const auto& row : unary_rows) all.push_back({row.type, row.opset, op::Unary{row.kind}});
    for (const auto& row : binary_rows) all.push_back({row.type, row.opset, op::Binary{row.kind}});
    for (const auto& row : reduce_rows) all.push_back({row.type, row.opset, op::Reduce{row.kind}});
    return all;
  }();
  return layers;
}

std::span<const Activation> activations() {
  static constexpr std::array<Activation, 3> all{
      {{"sigmoid", static_cast<std::int64_t>(op::UnaryKind::sigmoid)},
       {"tanh", static_cast<std::int64_t>(op::UnaryKind::tanh)},
       {"relu", static_cast<std::int64_t>(op::UnaryKind::relu)}}};
  return all;
}

std::string_view default_activations(op::Recurrent::Cell cell) {
  return Names<3>{"tanh", "sigmoid,tanh", "sigmoid,tanh,tanh"}.at(static_cast<std::size_t>(cell));
}

Port reorder_blocks(const Port& x, std::int64_t axis, std::int64_t count, const std::vector<int>& order) {
  const Ports blocks = make_node(op::Split{axis, count}, {x})->outputs();
  const Port zeros = make_node(op::Broadcast{}, {constant(Tensor(x.type(), {})), shape_of(blocks[0])});
  Ports picked;
  for (const int block : order)
    picked.push_back(block < 0 ? zeros : blocks.at(static_cast<std::size_t>(block)));
  return concat(picked, axis);
}

bool is_padded(const op::Window& window) {
  const auto is_zero = [](std::int64_t amount) { return amount == 0; };
  return !std::ranges::all_of(window.pads_begin, is_zero) || !std::ranges::all_of(window.pads_end, is_zero);
}

Port reshape_weights(const Port& weights, const Shape& shape) {
  const auto* fixed = weights.node()->as<op::Constant>();
  return fixed != nullptr ? Port(constant(fixed->value.reshaped(shape), weights.node()->name()))
                          : reshape(weights, shape);
}

}  // namespace ocellus::ir
