#include "runtime/quantizer/placement.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <span>

#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::quantizer {
namespace {

using Channels = std::vector<Channel>;

/// The size of an axis of an f32 tensor that is computed at run time, or 0 if it is not known.
std::int64_t channel_count(const Port& port, std::size_t axis = 1) {
  const PartialShape shape = port.shape();
  if (port.type() != ElementType::f32 || value_of(port) || !shape.has_rank() || shape.rank() <= axis)
    return 0;
  return shape[axis].is_static() ? shape[axis].size() : 0;
}

bool is_add(const Node& node) {
  return node.is<op::Binary>() && node.as<op::Binary>()->kind == op::BinaryKind::add;
}

/// Which of the input's channels a Slice takes.
std::optional<op::Slice::Range> sliced_channels(const Node& slice) {
  std::vector<Tensor> bounds;
  for (std::size_t i = 1; i < slice.inputs().size(); ++i) {
    if (!bounds.emplace_back(value_of(slice.input(i)))) return std::nullopt;
  }
  Shape shape(slice.input(0).shape().rank(), 1);
  shape[1] = channel_count(slice.input(0));
  return op::Slice::ranges(shape, bounds)[1];
}

/// Whether each channel of the node's outputs holds values of one known channel of an input.
bool copies_channels(Node& node) {
  const auto has_channels = [](const Port& port) { return channel_count(port) > 0; };
  if (node.inputs().empty() || !has_channels(node.input(0)) ||
      !std::ranges::all_of(node.outputs(), has_channels))
    return false;
  if (const auto* concat = node.as<op::Concat>()) {
    return normalize_axis(concat->axis, node.input(0).shape().rank()) == 1 &&
           std::ranges::all_of(node.inputs(), has_channels);
  }
  if (const auto* resize = node.as<op::Resize>()) {
    return resize->mode == ResizeMode::nearest && resize->coordinates != op::Resize::Coordinates::crop &&
           channel_count(node.input(0)) == channel_count(node.output());
  }
  if (node.is<op::Slice>()) return sliced_channels(node).has_value();
  return node.is<op::MaxPool>() || node.is<op::Split>();
}

Tensor transposed_matrix(const Tensor& matrix) {
  return Op(op::Transpose{}).run(std::span(&matrix, 1)).front();
}

class Placer {
 public:
  explicit Placer(const Model& model) : consumers_(model), nodes_(model.ordered_nodes()) {}

  Scheme place() {
    find_branches_to_convolutions();
    for (const NodePtr& node : nodes_) {
      if (node->is<op::Convolution>()) add_convolution(node);
      if (node->is<op::MatMul>()) add_matmul(node);
      if (is_add(*node)) add_sum(node);
    }
    for (Activation& activation : scheme_.activations) activation.group = root(activation.group);
    return std::move(scheme_);
  }

 private:
  /// Residual sums lead to a convolution. Those that decode boxes or mask attention do not, and stay float.
  void find_branches_to_convolutions() {
    for (std::size_t i = nodes_.size(); i-- > 0;) {
      Node& node = *nodes_[i];
      const bool passes_on = before_convolution_.contains(&node) &&
                             (node.is<op::Unary>() || is_add(node) || copies_channels(node));
      if (!passes_on && !node.is<op::Convolution>()) continue;
      for (const Port& input : node.inputs()) before_convolution_.insert(input.node().get());
    }
  }

  void add_convolution(const NodePtr& node) {
    const Tensor& weights = value_of(node->input(1));
    const bool has_bias = node->inputs().size() > 2;
    if (channel_count(node->input(0)) == 0 || !weights || weights.size() == 0) return;
    if (has_bias && !value_of(node->input(2))) return;
    const Shape& shape = weights.shape();
    scheme_.layers.push_back(
        {.node = node,
         .last = node,
         .inputs = channels_of(node->input(0)),
         .filters = weights.reshaped({shape[0], shape[1], element_count(shape) / shape[0] / shape[1]}),
         .groups = node->as<op::Convolution>()->groups,
         .bias = has_bias ? value_of(node->input(2)).to_vector<float>()
                          : std::vector<float>(static_cast<std::size_t>(shape[0]))});
  }

  void add_matmul(const NodePtr& node) {
    const auto& product = *node->as<op::MatMul>();
    const Port& rows = node->input(0);
    const Tensor& weights = value_of(node->input(1));
    if (product.transpose_a || !weights || weights.shape().size() != 2 || weights.size() == 0) return;
    if (!rows.shape().has_rank() || rows.shape().rank() < 2) return;
    const std::size_t axis = rows.shape().rank() - 1;
    if (channel_count(rows, axis) == 0) return;
    const Tensor filters = product.transpose_b ? weights : transposed_matrix(weights);
    const std::int64_t count = filters.shape()[0];
    Layer layer{.node = node,
                .last = node,
                .inputs = axis == 1 ? channels_of(rows) : activation_at(rows, axis),
                .axis = axis,
                .filters = filters.reshaped({count, filters.shape()[1], 1}),
                .bias = std::vector<float>(static_cast<std::size_t>(count))};
    if (const NodePtr sum = consumers_.sole(node); sum && is_add(*sum)) {
      const Tensor& bias = value_of(sum->input(sum->input(0).node() == node ? 1 : 0));
      if (bias && bias.size() == layer.bias.size() && !bias.shape().empty() && bias.shape().back() == count &&
          bias.shape().size() <= axis + 1) {
        layer.last = sum;
        layer.bias = bias.to_vector<float>();
      }
    }
    scheme_.layers.push_back(std::move(layer));
  }

  void add_sum(const NodePtr& node) {
    const Port& a = node->input(0);
    const Port& b = node->input(1);
    if (!before_convolution_.contains(node.get()) || channel_count(a) == 0 || channel_count(b) == 0 ||
        a.shape() != b.shape())
      return;
    Layer layer{.node = node, .last = node, .inputs = channels_of(a)};
    std::ranges::copy(channels_of(b), std::back_inserter(layer.inputs));
    scheme_.layers.push_back(std::move(layer));
  }

  Channels activation_at(const Port& port, std::size_t axis) {
    const auto count = static_cast<std::size_t>(channel_count(port, axis));
    const auto [entry, is_new] = scheme_.index.try_emplace({port, axis}, scheme_.activations.size());
    if (is_new)
      scheme_.activations.push_back({port, axis, entry->second, std::vector<ChannelStatistics>(count)});
    Channels channels;
    for (std::size_t i = 0; i < count; ++i) channels.push_back({entry->second, i});
    return channels;
  }

  /// The depth is limited because each op on the way takes a frame of the stack.
  const Channels& channels_of(const Port& port, int depth = 256) {
    if (const auto known = channels_.find(port); known != channels_.end()) return known->second;
    Node& node = *port.node();
    if (depth == 0 || !copies_channels(node)) return channels_[port] = activation_at(port, 1);
    Channels all;
    for (std::size_t i = 0; i < copied_inputs(node); ++i)
      std::ranges::copy(channels_of(node.input(i), depth - 1), std::back_inserter(all));
    for (const Channel& channel : all)
      scheme_.activations[root(channel.activation)].group = root(all.front().activation);

    op::Slice::Range taken{.count = channel_count(port)};
    if (node.is<op::Slice>()) taken = sliced_channels(node).value();
    if (node.is<op::Split>() && normalize_axis(node.as<op::Split>()->axis, port.shape().rank()) == 1) {
      for (std::size_t i = 0; i < port.index(); ++i) taken.start += channel_count(node.output(i));
    }
    Channels& channels = channels_[port];
    for (std::int64_t i = 0; i < taken.count; ++i)
      channels.push_back(all.at(static_cast<std::size_t>(taken.start + i * taken.step)));
    return channels;
  }

  /// Until the end, an activation's `group` is its parent in a union-find forest.
  std::size_t root(std::size_t activation) const {
    while (scheme_.activations[activation].group != activation)
      activation = scheme_.activations[activation].group;
    return activation;
  }

  Consumers consumers_;
  Nodes nodes_;
  std::set<const Node*> before_convolution_;
  std::map<Port, Channels> channels_;
  Scheme scheme_;
};

}  // namespace

Scheme place_quantizers(const Model& model) { return Placer(model).place(); }

std::size_t copied_inputs(const Node& node) { return node.is<op::Concat>() ? node.inputs().size() : 1; }

}  // namespace ocellus::quantizer
