#include "tests/runtime/random_graph.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"
#include "tests/runtime/devices.hpp"

namespace ocellus::test {
namespace {

constexpr std::array<std::int64_t, 12> channel_counts{1, 2, 3, 5, 8, 13, 16, 17, 24, 31, 33, 48};
constexpr std::int64_t max_side = 30;
constexpr std::int64_t max_channels = 100;

std::int64_t size(const Port& x, std::size_t axis) { return x.shape()[axis].size(); }

/// Builds a random graph one layer at a time. Every tensor is [N, C, H, W], so any layer can follow any
/// other.
class RandomGraphBuilder {
 public:
  explicit RandomGraphBuilder(std::uint32_t seed) : engine_(seed) {
    tensors_ = {input({between(1, 2), channels(), between(1, 22), between(1, 22)}, "x")};
  }

  void add_layer(std::uint32_t layer_seed) {
    engine_.seed(layer_seed);
    constexpr std::array layers{
        &RandomGraphBuilder::convolve, &RandomGraphBuilder::convolve,     &RandomGraphBuilder::convolve,
        &RandomGraphBuilder::activate, &RandomGraphBuilder::combine,      &RandomGraphBuilder::combine,
        &RandomGraphBuilder::scale,    &RandomGraphBuilder::join,         &RandomGraphBuilder::join,
        &RandomGraphBuilder::split,    &RandomGraphBuilder::random_slice, &RandomGraphBuilder::pool,
        &RandomGraphBuilder::resize,   &RandomGraphBuilder::shuffle,      &RandomGraphBuilder::gate,
        &RandomGraphBuilder::other};
    const Port x = chance(2) ? tensors_.back() : pick(tensors_);
    tensors_.push_back((this->*pick(layers))(x));
    if (chance(10)) extra_outputs_.insert(tensors_.back());
  }

  /// The model's outputs are the tensors that no node reads, and a few intermediate tensors.
  Model finish() const {
    std::set<Port> read;
    for (const NodePtr& node : Model(tensors_, {tensors_[0].node()}).ordered_nodes()) {
      if (!node->is<op::Result>()) read.insert(node->inputs().begin(), node->inputs().end());
    }
    Ports outputs;
    for (const Port& tensor : tensors_) {
      if (!read.contains(tensor) || extra_outputs_.contains(tensor)) outputs.push_back(tensor);
    }
    return {outputs, {tensors_[0].node()}};
  }

 private:
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(engine_()) % (most - least + 1);
  }
  bool chance(std::int64_t one_in) { return between(1, one_in) == 1; }
  template <class List>
  typename List::value_type pick(const List& list) {
    return list[engine_() % list.size()];
  }
  std::int64_t channels() { return pick(channel_counts); }
  Port weights(Shape shape, float bound = 1) {
    return constant(random_tensor(std::move(shape), engine_(), -bound, bound));
  }

  /// An earlier tensor, possibly `x` itself, that has the shape of `x` except along `varying_axis`.
  Port compatible_tensor(const Port& x, std::optional<std::size_t> varying_axis = {}) {
    PartialShape wanted = x.shape();
    if (varying_axis) wanted[*varying_axis] = Dimension::dynamic();
    Ports fitting;
    std::ranges::copy_if(tensors_, std::back_inserter(fitting),
                         [&](const Port& y) { return y.shape().compatible(wanted); });
    return pick(fitting);
  }

  op::Window window(const Port& x, std::int64_t kernel, std::int64_t dilation) {
    const std::int64_t stride = chance(4) ? 2 : 1;
    const std::int64_t span = (kernel - 1) * dilation + 1;
    const bool fits = span <= std::min(size(x, 2), size(x, 3));
    const auto padding = [&] { return fits && chance(4) ? between(0, span / 2) : span / 2; };
    return {{kernel, kernel},
            {stride, stride},
            {dilation, dilation},
            {padding(), padding()},
            {padding(), padding()}};
  }

  Port convolve(const Port& x) {
    const std::int64_t in = size(x, 1);
    const std::int64_t kernel = pick(std::array<std::int64_t, 6>{1, 1, 3, 3, 3, 5});
    std::int64_t groups = chance(4) ? in : 1;
    if (in % 2 == 0 && chance(8)) groups = 2;
    std::int64_t out = groups == in && in > 1 ? in : groups * channels();
    if (chance(3)) out = in;
    const auto bound = static_cast<float>(
        std::sqrt(3.0 * static_cast<double>(groups) / static_cast<double>(in * kernel * kernel)));
    Ports inputs{x, weights({out, in / groups, kernel, kernel}, bound)};
    if (!chance(3)) inputs.push_back(weights({out}));
    op::Window sliding = window(x, kernel, chance(8) ? 2 : 1);
    sliding.kernel = {};
    const Port y = make_node(op::Convolution{sliding, groups}, inputs);
    return chance(2) ? activate(y) : y;
  }

  Port activate(const Port& x) {
    using enum op::UnaryKind;
    switch (between(0, 5)) {
      case 0: return x * ocellus::sigmoid(x);
      case 1: return ocellus::clamp(x, -0.5, 1);
      case 2: return unary(leaky_relu, x, 0.1F);
      case 3: return binary(op::BinaryKind::prelu, x, weights({size(x, 1), 1, 1}));
      default: return unary(pick(std::array{relu, relu, sigmoid, swish, hard_swish, tanh, abs, gelu}), x);
    }
  }

  Port combine(const Port& x) {
    using enum op::BinaryKind;
    const Port y = compatible_tensor(x);
    return binary(pick(std::array{add, add, add, subtract, maximum}), x, y);
  }

  Port scale(const Port& x) {
    using enum op::BinaryKind;
    const Port operand = weights(
        pick(std::array{Shape{}, Shape{1, size(x, 1), 1, 1}, Shape{size(x, 1), 1, 1}, Shape{size(x, 3)}}));
    const op::BinaryKind kind = pick(std::array{add, subtract, multiply, minimum});
    return chance(2) ? binary(kind, x, operand) : binary(kind, operand, x);
  }

  std::size_t any_axis() { return chance(4) ? static_cast<std::size_t>(between(0, 3)) : 1; }

  Port join(const Port& x) {
    const std::size_t axis = any_axis();
    Ports parts{x};
    for (std::int64_t more = between(1, 3); more > 0; --more) parts.push_back(compatible_tensor(x, axis));
    std::swap(parts.front(), parts[engine_() % parts.size()]);
    const Port joined = concat(parts, static_cast<std::int64_t>(axis));
    return size(joined, axis) <= std::array<std::int64_t, 4>{4, max_channels, max_side, max_side}[axis]
               ? joined
               : activate(x);
  }

  Port split(const Port& x) {
    const std::size_t axis = any_axis();
    if (size(x, axis) < 2) return activate(x);
    const std::int64_t first = chance(2) ? size(x, axis) / 2 : between(1, size(x, axis) - 1);
    const NodePtr parts = make_node(op::Split{static_cast<std::int64_t>(axis), 2},
                                    {x, integers({first, size(x, axis) - first})});
    tensors_.push_back(parts->output(0));
    return parts->output(1);
  }

  Port random_slice(const Port& x) {
    const std::size_t axis = any_axis();
    const std::int64_t start = between(0, size(x, axis) - 1);
    const std::int64_t stop = between(start + 1, size(x, axis));
    return slice(x, static_cast<std::int64_t>(axis), start, stop, chance(3) ? 2 : 1);
  }

  Port pool(const Port& x) {
    op::Window sliding = window(x, between(2, 5), 1);
    sliding.ceil = chance(4);
    if (size(x, 2) >= max_side || size(x, 3) >= max_side) sliding.strides = {2, 2};
    return chance(2) ? make_node(op::MaxPool{sliding}, {x}) : make_node(op::AvgPool{sliding, chance(2)}, {x});
  }

  Port resize(const Port& x) {
    using Resize = op::Resize;
    const Port like = pick(tensors_);
    if (chance(2))
      return make_node(Resize{Resize::Mode::linear, {2, 3}}, {x, integers({size(like, 2), size(like, 3)})});
    const float factor = std::max(size(x, 2), size(x, 3)) * 2 <= max_side ? 2 : 1;
    return make_node(
        Resize{Resize::Mode::nearest, {}, Resize::Coordinates::asymmetric, Resize::Rounding::floor},
        {x, constant(floats({4}, {1, 1, factor, factor}))});
  }

  Port shuffle(const Port& x) {
    if (size(x, 1) % 2 != 0) return transpose(x, {0, 1, 3, 2});
    const Port groups = reshape(x, {size(x, 0), 2, -1, size(x, 2), size(x, 3)});
    return reshape(transpose(groups, {0, 2, 1, 3, 4}), x.shape().to_shape());
  }

  Port gate(const Port& x) { return x * sigmoid(reduce(op::ReduceKind::mean, x, {2, 3}, true)); }

  Port other(const Port& x) {
    switch (between(0, 3)) {
      case 0: return make_node(op::Softmax{between(1, 3)}, {x});
      case 1: return make_node(op::MatMul{}, {x, weights({size(x, 3), between(1, 20)}, 0.3F)});
      case 2:
        return make_node(op::Pad{},
                         {x, integers({0, 0, between(0, 1), 1}), integers({0, between(0, 1), 1, 0})});
      default: break;
    }
    const std::int64_t stride = std::max(size(x, 2), size(x, 3)) * 2 <= max_side ? 2 : 1;
    return make_node(op::TransposedConvolution{{.strides = {stride, stride}}},
                     {x, weights({size(x, 1), channels(), 2, 2}, 0.2F)});
  }

  std::mt19937 engine_;
  Ports tensors_;
  std::set<Port> extra_outputs_;
};

}  // namespace

Model random_graph(const std::vector<std::uint32_t>& seeds) {
  RandomGraphBuilder builder(seeds.empty() ? 0 : seeds[0]);
  for (std::size_t i = 1; i < seeds.size(); ++i) builder.add_layer(seeds[i]);
  return builder.finish();
}

}  // namespace ocellus::test
