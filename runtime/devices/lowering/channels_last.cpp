#include <algorithm>
#include <numeric>

#include "runtime/devices/lowering/lowering.hpp"
#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/devices/lowering/ops.hpp"
#include "runtime/devices/lowering/quantized_weights.hpp"
#include "runtime/devices/lowering/transposes.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::lowering {
namespace {

const Order channels_to_last{0, 2, 3, 1};
const Order channels_to_first{0, 3, 1, 2};

Shape spatial(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

/// Treats a 1-D signal as an image of height 1.
Shape as_2d(Shape shape) {
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  return shape;
}

op::Window as_2d(op::Window window) {
  window.auto_pad = op::AutoPad::none;
  if (window.strides.size() == 2) return window;
  for (Shape* sizes : {&window.kernel, &window.strides, &window.dilations}) sizes->insert(sizes->begin(), 1);
  for (Shape* pads : {&window.pads_begin, &window.pads_end}) pads->insert(pads->begin(), 0);
  return window;
}

/// Kernels copy everything that a window covers, padding included, so they do not support a window that is
/// far larger than the image.
bool suits_kernels(const op::Window& window, const Node& node) {
  const Shape input = spatial(static_shape(node.input(0)));
  const Shape output = spatial(node.output_info().shape.to_shape());
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    const std::int64_t longest = std::max({window.strides[axis], window.extent(axis, window.kernel[axis]),
                                           window.pads_begin[axis], window.pads_end[axis]});
    if (longest > std::max(input[axis], output[axis]) + 1024) return false;
  }
  return true;
}

/// The node's op as a 2-D op with explicit padding, or nullopt if it has no channels-last kernel.
std::optional<Op> channels_last_op(const Node& node) {
  const Shape input = static_shape(node.input(0));
  if (!is_f32(node) || input.size() < 3 || input.size() > 4 || node.output_count() != 1) return std::nullopt;
  const auto resolved = [&](auto op, const Shape& kernel) {
    const op::Window window = op.window.resolved(spatial(input), kernel);
    op.window = as_2d(window);
    return suits_kernels(window, node) ? std::optional(Op(op)) : std::nullopt;
  };
  if (const auto* pool = node.as<op::MaxPool>()) return resolved(*pool, pool->window.kernel);
  if (const auto* pool = node.as<op::AvgPool>()) return resolved(*pool, pool->window.kernel);
  if (node.inputs().size() < 2 || !value_of(node.input(1))) return std::nullopt;
  const Shape weights = static_shape(node.input(1));
  if (const auto* convolution = node.as<op::Convolution>()) return resolved(*convolution, spatial(weights));
  const auto* transposed = node.as<op::TransposedConvolution>();
  if (transposed == nullptr) return std::nullopt;
  const op::Window given = transposed->resolved_window(spatial(input), spatial(weights));
  if (!suits_kernels(given, node)) return std::nullopt;

  // The padding at the end is derived from the output's size, which includes the output padding.
  op::TransposedConvolution plain{as_2d(given), transposed->groups};
  op::Window& window = plain.window;
  const Shape output = as_2d(node.output_info().shape.to_shape());
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::int64_t reach = (as_2d(input)[2 + axis] - 1) * window.strides[axis] +
                               (window.kernel[axis] - 1) * window.dilations[axis] + 1;
    const std::int64_t excess = reach - window.pads_begin[axis] - output[2 + axis];
    if (window.pads_begin[axis] < 0) return std::nullopt;
    window.pads_end[axis] = std::max<std::int64_t>(excess, 0);
    plain.output_padding.push_back(std::max<std::int64_t>(-excess, 0));
  }
  return plain;
}

/// Wraps each convolution and pooling in transposes, and pushes transposes through other ops:
/// op(transpose(x)) becomes transpose(op(x)).
class ChannelsLastRule {
 public:
  Ports operator()(const NodePtr& node) {
    if (!has_elements(*node) || node->is<op::Result>()) return {};
    if (const std::optional<Op> op = channels_last_op(*node)) return {to_channels_last_node(*node, *op)};
    if (node->is<op::Transpose>()) return {transposer_.transpose(node->input(0), Transposed::of(node).order)};
    if (const auto* softmax = node->as<op::Softmax>()) return on_last_axis(*node, *softmax);
    if (is_elementwise(*node) || node->is<op::Concat>()) return push_through_inputs(*node);
    const Transposed input = Transposed::of(node->input(0));
    if (!input.permutes()) return {};
    if (node->is<op::Reshape>() || node->is<op::Squeeze>() || node->is<op::Unsqueeze>()) {
      return {transposer_.reshape(node->input(0), static_shape(node))};
    }
    return has_constant_trailing_inputs(*node) ? push_through_first_input(*node, input) : Ports{};
  }

 private:
  Port to_channels_last_node(const Node& node, const Op& op) {
    Ports inputs;
    for (const Port& input : std::span(node.inputs()).first(std::min<std::size_t>(node.inputs().size(), 2))) {
      inputs.push_back(transposer_.reshape(input, as_2d(static_shape(input))));
    }
    if (inputs.size() > 1 && inputs[1] != node.input(1))
      inputs[1] = rearranged_weights(node.input(1), value_of(inputs[1]));
    inputs[0] = transposer_.transpose(inputs[0], channels_to_last);
    Port result = make_node(ChannelsLast{op}, inputs, node.name());
    if (node.inputs().size() > 2) result = result + node.input(2);
    return transposer_.reshape(transposer_.transpose(result, channels_to_first),
                               node.output_info().shape.to_shape());
  }

  Ports on_last_axis(const Node& node, op::Softmax softmax) {
    const Transposed input = Transposed::of(node.input(0));
    const auto axis = static_cast<std::int64_t>(normalize_axis(softmax.axis, input.order.size()));
    Order order = inverse(input.order);
    std::erase(order, axis);
    order.push_back(axis);
    softmax.axis = -1;
    return apply(node, softmax, {transposer_.transpose(node.input(0), order)}, inverse(order));
  }

  /// The permutation to push through a node with several inputs, judged by its full-size inputs. If any of
  /// them is channels-last, that is chosen. Any other permutation is chosen only if they all share it.
  static std::optional<Order> common_order(const Node& node) {
    std::set<Order> orders;
    for (const Port& input : node.inputs()) {
      if (element_count(static_shape(input)) == 0) return std::nullopt;
      const bool large = node.is<op::Concat>() || input.info().shape == node.output_info().shape;
      if (large && !value_of(input)) orders.insert(Transposed::of(input).order);
    }
    if (orders.contains(channels_to_first)) return channels_to_first;
    if (orders.size() == 1 && !std::ranges::is_sorted(*orders.begin())) return *orders.begin();
    return std::nullopt;
  }

  Ports push_through_inputs(const Node& node) {
    const std::optional<Order> order = common_order(node);
    if (!order) return {};
    Ports inputs;
    for (const Port& input : node.inputs()) inputs.push_back(transposer_.transpose(input, inverse(*order)));
    const auto* concat = node.as<op::Concat>();
    return apply(node, concat != nullptr ? op::Concat{source_axes({concat->axis}, *order)[0]} : node.op(),
                 inputs, *order);
  }

  /// Pushes a transpose through an op whose other inputs are constants that refer to the first input's axes.
  Ports push_through_first_input(const Node& node, const Transposed& input) {
    const Order& order = input.order;
    Ports inputs = node.inputs();
    inputs[0] = input.source;
    const auto list = [&](std::size_t index) { return value_of(inputs[index]).to_vector<std::int64_t>(); };
    if (const auto* split = node.as<op::Split>()) {
      op::Split moved = *split;
      moved.axis = source_axes({split->axis}, order)[0];
      return apply(node, moved, inputs, order);
    }
    if (const auto* resize = node.as<op::Resize>()) {
      op::Resize moved = *resize;
      moved.axes = resize->axes.empty() ? order : source_axes(resize->axes, order);
      return apply(node, moved, inputs, order);
    }
    if (node.is<op::Slice>()) {
      const Order axes = inputs.size() > 4 ? source_axes(list(4), order)
                                           : Order(order.begin(), order.begin() + std::ssize(list(1)));
      inputs.resize(5);
      inputs[4] = integers(axes);
      return apply(node, node.op(), inputs, order);
    }
    if (node.is<op::Pad>()) {
      for (const std::size_t side : {1U, 2U}) inputs[side] = gather(inputs[side], inverse(order));
      return apply(node, node.op(), inputs, order);
    }
    if (const auto* reduction = node.as<op::Reduce>()) {
      const Port kept = reduce(reduction->kind, input.source, source_axes(list(1), order), true);
      return {transposer_.reshape(transposer_.transpose(kept, order), node.output_info().shape.to_shape())};
    }
    return {};
  }

  static Order source_axes(Order axes, const Order& order) {
    for (std::int64_t& axis : axes) axis = order[normalize_axis(axis, order.size())];
    return axes;
  }

  Ports apply(const Node& node, const Op& op, const Ports& inputs, const Order& order) {
    Ports outputs = make_node(op, inputs, node.name())->outputs();
    for (Port& output : outputs) output = transposer_.transpose(output, order);
    return outputs;
  }

  Transposer transposer_;
};

}  // namespace

void use_channels_last(const Model& model) { rewrite(model, ChannelsLastRule()); }

}  // namespace ocellus::lowering
