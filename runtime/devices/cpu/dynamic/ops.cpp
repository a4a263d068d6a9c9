#include "runtime/devices/cpu/dynamic/ops.hpp"

#include <array>

#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::cpu {
namespace {

op::Transpose channels_first() { return {{0, 3, 1, 2}}; }

Ports lower_roi_align(const Node& node, const op::RoiAlign& align) {
  if (align.mode != op::RoiAlign::Mode::average || node.input(0).type() != ElementType::f32) return {};
  const Node& source = *node.input(0).node();
  const bool was_last =
      source.is<op::Transpose>() && source.as<op::Transpose>()->order == channels_first().order;
  const Port data = was_last ? source.input(0) : transpose(node.input(0), {0, 2, 3, 1});
  return {make_node(ChannelsLastRoiAlign{align}, {data, node.input(1), node.input(2)})};
}

Ports lower_scatter(const Node& node, const op::ScatterElements& scatter) {
  const Node& indices = *node.input(1).node();
  if (!indices.is<op::Broadcast>()) return {};
  return {make_node(BroadcastScatter{scatter},
                    {node.input(0), indices.input(0), node.input(2), indices.input(1)})};
}

}  // namespace

std::vector<TensorInfo> ChannelsLastRoiAlign::infer(Infos inputs) const {
  return op.infer(std::array{channels_first().infer(inputs.first(1))[0], inputs[1], inputs[2]});
}

void ChannelsLastRoiAlign::evaluate(Tensors inputs, Tensors outputs) const {
  op.evaluate(std::array{Op(channels_first()).run(inputs.first(1))[0], inputs[1], inputs[2]}, outputs);
}

std::vector<TensorInfo> BroadcastScatter::infer(Infos inputs) const {
  const TensorInfo indices = op::Broadcast::infer(std::array{inputs[1], inputs[3]})[0];
  return op.infer(std::array{inputs[0], indices, inputs[2]});
}

void BroadcastScatter::evaluate(Tensors inputs, Tensors outputs) const {
  op.evaluate(std::array{inputs[0], op::broadcast_to(inputs[1], inputs[2].shape()), inputs[2]}, outputs);
}

void lower_for_dynamic_kernels(const Model& model) {
  rewrite(model, [](const NodePtr& node) {
    if (const auto* align = node->as<op::RoiAlign>()) return lower_roi_align(*node, *align);
    if (const auto* scatter = node->as<op::ScatterElements>()) return lower_scatter(*node, *scatter);
    return Ports{};
  });
}

}  // namespace ocellus::cpu
