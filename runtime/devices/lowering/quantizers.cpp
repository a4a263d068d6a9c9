#include "runtime/devices/lowering/quantizers.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/devices/lowering/transposes.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/quantization.hpp"

namespace ocellus::lowering {
namespace {

std::vector<Tensor> parameters_of(const Nodes& nodes) {
  std::vector<Tensor> values;
  for (const NodePtr& node : nodes) {
    for (const Port& input : std::span(node->inputs()).subspan(1)) values.push_back(value_of(input));
  }
  return values;
}

bool are_single_values(const std::vector<Tensor>& values) {
  return std::ranges::all_of(values, [](const Tensor& value) { return value.size() == 1; });
}

/// Whether the node gives the same result before and after a rising map of its values.
bool only_selects(const Node& node) {
  if (const auto* resize = node.as<op::Resize>())
    return resize->mode == ResizeMode::nearest && resize->coordinates != op::Resize::Coordinates::crop;
  return keeps_element_order(node) || node.is<op::Transpose>() || node.is<op::Concat>() ||
         node.is<op::Split>() || node.is<op::Slice>() || (node.is<op::MaxPool>() && node.output_count() == 1);
}

class DequantizeRaiser {
 public:
  Ports operator()(const NodePtr& node) {
    if (!node->is<op::Dequantize>() || !has_elements(*node) || !has_constant_trailing_inputs(*node) ||
        node->input(0).node()->is<op::Quantize>() || !are_single_values(parameters_of({node})) ||
        !(value_of(node->input(1)).item<double>() > 0) || node->output_info().type != ElementType::f32)
      return {};
    const Port found = raised(node->input(0), *node, 16);
    return found ? Ports{found} : Ports{};
  }

 private:
  /// The port's dequantised form, or null if it does not come from Quantize nodes.
  Port raised(const Port& port, const Node& dequantize, int depth) {
    const auto scale = value_of(dequantize.input(1)).item<float>();
    const auto zero = value_of(dequantize.input(2)).item<std::int64_t>();
    const auto [entry, is_new] = made_.try_emplace({port.node(), scale, zero});
    Ports& outputs = entry->second;
    const Node& node = *port.node();
    if (is_new && node.is<op::Quantize>()) {
      outputs = {make_node(op::Dequantize{}, {port, constant(Tensor::scalar(scale)),
                                              constant(value_of(dequantize.input(2)).reshaped({}))})};
    } else if (is_new && depth > 0 && has_elements(node) && only_selects(node)) {
      Ports inputs = node.inputs();
      for (Port& input : std::span(inputs).first(node.is<op::Concat>() ? inputs.size() : 1)) {
        input = raised(input, dequantize, depth - 1);
        if (!input) return {};
      }
      outputs = make_node(node.op(), inputs, node.name())->outputs();
    }
    return outputs.empty() ? Port() : outputs[port.index()];
  }

  std::map<std::tuple<NodePtr, float, std::int64_t>, Ports> made_;
};

Ports pad_after_quantizer(const NodePtr& node) {
  if (node->output_count() != 1) return {};
  const std::optional<Quantizer> quantizer = Quantizer::of(node);
  if (!quantizer || !quantizer->is_per_tensor()) return {};
  const Node& pad = *quantizer->input().node();
  if (!pad.is<op::Pad>() || pad.as<op::Pad>()->mode != PadMode::constant || !has_elements(pad) ||
      !has_constant_trailing_inputs(pad) ||
      (pad.inputs().size() > 3 && value_of(pad.input(3)).item<float>() != 0))
    return {};
  const Tensor zero(ElementType::f32, Shape(static_shape(node).size(), 1));
  const Tensor quantized_zero = value_of(quantizer->applied_to(constant(zero)));
  if (!quantized_zero || std::abs(quantized_zero.item<float>()) > 1e-6F) return {};
  Ports inputs = pad.inputs();
  inputs[0] = quantizer->applied_to(inputs[0]);
  return {make_node(pad.op(), inputs, pad.name())};
}

}  // namespace

std::optional<Quantizer> Quantizer::of(const Port& output) {
  const NodePtr& last = output.node();
  Quantizer found{{last}};
  if (last->is<op::Dequantize>() && last->input(0).node()->is<op::Quantize>()) {
    found.nodes = {last->input(0).node(), last};
  } else if (!last->is<op::FakeQuantize>()) {
    return std::nullopt;
  }
  const auto is_plain = [](const NodePtr& node) {
    return has_elements(*node) && has_constant_trailing_inputs(*node);
  };
  const bool is_float = found.input().type() == ElementType::f32 && output.type() == ElementType::f32;
  return is_float && std::ranges::all_of(found.nodes, is_plain) ? std::optional(found) : std::nullopt;
}

bool Quantizer::is_per_tensor() const { return are_single_values(parameters_of(nodes)); }

bool Quantizer::has_same_effect(const Quantizer& other) const {
  return nodes.back()->op() == other.nodes.back()->op() && parameters_of(nodes) == parameters_of(other.nodes);
}

Port Quantizer::applied_to(Port x, const std::function<Port(const Port&)>& map) const {
  for (const NodePtr& node : nodes) {
    Ports inputs{x};
    for (const Port& parameter : std::span(node->inputs()).subspan(1))
      inputs.push_back(map ? map(parameter) : parameter);
    x = make_node(node->op(), inputs, node->name());
  }
  return x;
}

void pair_quantizers(const Model& model) {
  rewrite(model, DequantizeRaiser());
  rewrite(model, pad_after_quantizer);
}

void quantize_after_transposes(const Model& model) {
  Transposer transposer;
  const Order order{0, 2, 3, 1};
  const auto moved = [&](const Port& port) { return transposer.transpose(port, order); };
  rewrite(model, [&](const NodePtr& node) -> Ports {
    if (!node->is<op::Transpose>() || !has_elements(*node) || transpose_order(*node) != order) return {};
    const std::optional<Quantizer> quantizer = Quantizer::of(node->input(0));
    return quantizer ? Ports{quantizer->applied_to(moved(quantizer->input()), moved)} : Ports{};
  });
}

}  // namespace ocellus::lowering
