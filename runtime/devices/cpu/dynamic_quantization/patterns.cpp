// Finds dynamic quantisation in the nodes that the ONNX reader makes of it.
#include <algorithm>
#include <map>

#include "runtime/devices/cpu/dynamic_quantization/ops.hpp"
#include "runtime/devices/lowering/transposes.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/quantization.hpp"

namespace ocellus::cpu {
namespace {

using op::BinaryKind;

// The functions that take a port apart return null if it has another form, or is null itself.

Port before_reshapes(Port port) {
  while (has_elements(*port.node()) && keeps_element_order(*port.node())) port = Port(port.node()->input(0));
  return port;
}

bool is_number(const Port& port, double number) {
  return port && value_of(port) && value_of(port).size() == 1 && value_of(port).item<double>() == number;
}

Port operand_of(const Port& port, BinaryKind kind, std::size_t side) {
  const auto* binary = port ? port.node()->as<op::Binary>() : nullptr;
  return binary != nullptr && binary->kind == kind ? port.node()->input(side) : Port();
}

/// The x of `x kind number`.
Port beside_number(const Port& port, BinaryKind kind, double number) {
  return is_number(operand_of(port, kind, 1), number) ? operand_of(port, kind, 0) : Port();
}

/// The tensor that the port reduces to a scalar.
Port reduced_by(const Port& port, op::ReduceKind kind) {
  const auto* reduction = port ? port.node()->as<op::Reduce>() : nullptr;
  return reduction != nullptr && reduction->kind == kind && port.shape() == PartialShape(Shape{})
             ? port.node()->input(0)
             : Port();
}

/// Whether the node is a Quantize to u8 whose scale and zero point come from its input's range.
bool quantizes_by_range(const Node& node) {
  if (!node.is<op::Quantize>() || !has_elements(node) || node.input(0).type() != ElementType::f32 ||
      node.output_info().type != ElementType::u8)
    return false;
  const Node& scale = *node.input(1).node();
  const Node& zero = *node.input(2).node();
  if (!scale.is<op::Select>() || !zero.is<op::Quantize>()) return false;
  const Port range = beside_number(scale.input(2), BinaryKind::divide, 255);
  if (!range || beside_number(scale.input(0), BinaryKind::equal, 0) != range || !is_number(scale.input(1), 1))
    return false;
  const Port high = operand_of(range, BinaryKind::subtract, 0);
  const Port low = operand_of(range, BinaryKind::subtract, 1);
  return reduced_by(beside_number(high, BinaryKind::maximum, 0), op::ReduceKind::maximum) == node.input(0) &&
         reduced_by(beside_number(low, BinaryKind::minimum, 0), op::ReduceKind::minimum) == node.input(0) &&
         is_number(operand_of(zero.input(0), BinaryKind::subtract, 0), 0) &&
         operand_of(zero.input(0), BinaryKind::subtract, 1) == low && zero.input(1) == node.input(1) &&
         is_number(zero.input(2), 0);
}

/// The Quantize by range whose levels and zero point the port dequantises, with any scale. The levels may
/// have been transposed in between.
NodePtr quantizer_before(const Port& port) {
  const Node& node = *port.node();
  if (!node.is<op::Dequantize>() || port.type() != ElementType::f32) return nullptr;
  NodePtr source = node.input(0).node();
  while (source->is<op::Transpose>()) source = NodePtr(source->input(0).node());
  return quantizes_by_range(*source) && before_reshapes(node.input(2)) == source->input(2) ? source : nullptr;
}

class DynamicQuantizationRule {
 public:
  explicit DynamicQuantizationRule(const Model& model) : consumers_(model) {}

  Ports operator()(const NodePtr& node) {
    if (!has_elements(*node) || node->output_count() != 1) return {};
    if (const NodePtr quantizer = quantizer_before(node);
        quantizer && before_reshapes(node->input(1)) == quantizer->input(1)) {
      const auto convolves = [](const NodePtr& reader) { return reader->is<op::Convolution>(); };
      return {rounded(node->input(0), std::ranges::any_of(consumers_.of(node), convolves))};
    }
    for (const std::size_t side : {0U, 1U}) {
      const Port sums = operand_of(node, BinaryKind::multiply, side);
      if (!sums) break;
      const Port result = rescaled(*sums.node(), node->input(1 - side));
      if (result && result.shape() == node->output_info().shape) return {result};
    }
    return {};
  }

 private:
  /// Computes `layer * multiplier` on rounded values, if the layer sums products of levels and the multiplier
  /// holds those levels' scales. ConvInteger and MatMulInteger have this form.
  Port rescaled(const Node& layer, const Port& multiplier) {
    if (!(layer.is<op::Convolution>() || layer.is<op::MatMul>()) || layer.inputs().size() != 2) return {};
    Ports factors{multiplier};
    if (operand_of(multiplier, BinaryKind::multiply, 0)) factors = multiplier.node()->inputs();
    Ports inputs = layer.inputs();
    for (std::size_t side = 0; side < 2; ++side) {
      const NodePtr quantizer = quantizer_before(inputs[side]);
      if (!quantizer || !is_number(inputs[side].node()->input(1), 1)) continue;
      const auto scale = std::ranges::find(factors, quantizer->input(1), before_reshapes);
      if (scale == factors.end()) continue;
      factors.erase(scale);
      inputs[side] = rounded(inputs[side].node()->input(0), side == 0 && layer.is<op::Convolution>());
    }
    if (inputs == layer.inputs()) return {};
    Port result = make_node(layer.op(), inputs, layer.name());
    for (const Port& factor : factors) result = result * factor;
    return result;
  }

  /// The values that the levels stand for. For a convolution, the values are rounded between two transposes,
  /// which use_channels_last() cancels against its own.
  Port rounded(const Port& levels, bool for_convolution) {
    const NodePtr& quantizer = levels.node();
    if (quantizer->is<op::Transpose>())
      return make_node(quantizer->op(), {rounded(quantizer->input(0), false)});
    Port& made = rounded_[{quantizer, for_convolution}];
    if (made) return made;
    Port x = quantizer->input(0);
    const std::size_t rank = static_shape(x).size();
    const Shape order =
        !for_convolution || rank > 4 ? Shape{} : (rank == 4 ? Shape{0, 2, 3, 1} : Shape{0, 2, 1});
    if (!order.empty()) x = transpose(x, order);
    made = make_node(RoundToGrid{}, {x, make_node(FindGrid{}, {x}, quantizer->name())}, quantizer->name());
    if (!order.empty()) made = transpose(made, lowering::inverse(order));
    return made;
  }

  Consumers consumers_;
  std::map<std::pair<NodePtr, bool>, Port> rounded_;
};

}  // namespace

void lower_dynamic_quantization(const Model& model) { rewrite(model, DynamicQuantizationRule(model)); }

}  // namespace ocellus::cpu
