#include <algorithm>

#include "runtime/devices/lowering/lowering.hpp"
#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/devices/lowering/quantized_weights.hpp"
#include "runtime/devices/lowering/quantizers.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::lowering {
namespace {

constexpr std::int64_t block = 2;

/// Every second pixel of `image`, from (x, y).
struct Phase {
  Port image;
  std::int64_t y = 0;
  std::int64_t x = 0;
};

/// Steps back over the quantisers that do what `quantizer` does, if there is one.
Port before_quantizers(Port port, const std::optional<Quantizer>& quantizer) {
  for (std::optional<Quantizer> found; quantizer && (found = Quantizer::of(port));) {
    if (!found->has_same_effect(*quantizer)) break;
    port = found->input();
  }
  return port;
}

std::optional<Phase> phase_of(const Port& part, const std::optional<Quantizer>& quantizer) {
  Port source = before_quantizers(part, quantizer);
  std::vector<op::Slice::Range> taken(4);
  for (; const auto ranges = slice_ranges(*source.node());
       source = before_quantizers(source.node()->input(0), quantizer)) {
    for (std::size_t axis = 0; axis < 4; ++axis) {
      const op::Slice::Range& range = (*ranges)[axis];
      const std::int64_t step = range.count > 1 ? range.step : 1;
      taken[axis] = {range.start + taken[axis].start * step, taken[axis].step * step};
    }
  }
  const Shape whole = static_shape(source);
  const Shape shape = static_shape(part);
  for (std::size_t axis = 0; axis < 4; ++axis) {
    const std::int64_t step = axis < 2 ? 1 : block;
    if (taken[axis].step != step || shape[axis] * step != whole[axis]) return std::nullopt;
  }
  return Phase{source, taken[2].start, taken[3].start};
}

/// Moves each weight to the position that its pixel has in the full image.
Tensor spread_weights(const Tensor& weights, const std::vector<Phase>& phases) {
  const Shape& shape = weights.shape();
  const std::int64_t channels = shape[1] / std::ssize(phases);
  Tensor spread(ElementType::f32, {shape[0], channels, shape[2] * block, shape[3] * block});
  const Shape strides = strides_of(spread.shape());
  const float* from = weights.data<float>();
  for (std::int64_t m = 0; m < shape[0]; ++m) {
    for (std::int64_t c = 0; c < shape[1]; ++c) {
      const Phase& phase = phases[static_cast<std::size_t>(c / channels)];
      float* to =
          spread.data<float>() + m * strides[0] + c % channels * strides[1] + phase.y * strides[2] + phase.x;
      for (std::int64_t k = 0; k < shape[2] * shape[3]; ++k)
        to[(k / shape[3] * strides[2] + k % shape[3]) * block] += *from++;
    }
  }
  return spread;
}

Ports fold(const NodePtr& node) {
  const auto* convolution = node->as<op::Convolution>();
  if (convolution == nullptr || convolution->groups != 1 || !has_elements(*node) || !is_f32(*node)) return {};
  // Quantising all the phases alike is the same as quantising the image.
  std::optional<Quantizer> quantizer = Quantizer::of(node->input(0));
  if (quantizer && !quantizer->is_per_tensor()) return {};
  const Node& joined = *before_quantizers(node->input(0), quantizer).node();
  const Tensor& weights = value_of(node->input(1));
  const Shape input = static_shape(node->input(0));
  if (!joined.is<op::Concat>() || !weights || input.size() != 4 || joined.inputs().size() != block * block)
    return {};
  if (!has_elements(joined) || normalize_axis(joined.as<op::Concat>()->axis, 4) != 1) return {};

  const auto is_quantized_alike = [&](const Port& part) {
    const std::optional<Quantizer> own = Quantizer::of(part);
    return own && own->is_per_tensor() && own->has_same_effect(*Quantizer::of(joined.input(0)));
  };
  if (!quantizer && std::ranges::all_of(joined.inputs(), is_quantized_alike))
    quantizer = Quantizer::of(joined.input(0));

  std::vector<Phase> phases;
  for (const Port& part : joined.inputs()) {
    const std::optional<Phase> phase = phase_of(part, quantizer);
    if (!phase || (!phases.empty() && phase->image != phases.front().image)) return {};
    phases.push_back(*phase);
  }
  op::Window window =
      convolution->window.resolved({input[2], input[3]}, {weights.shape()[2], weights.shape()[3]});
  if (window.dilations != Shape{1, 1}) return {};
  for (Shape* sizes : {&window.kernel, &window.strides, &window.pads_begin, &window.pads_end}) {
    for (std::int64_t& size : *sizes) size *= block;
  }
  window.auto_pad = op::AutoPad::none;
  Ports inputs = node->inputs();
  inputs[0] = quantizer ? quantizer->applied_to(phases.front().image) : phases.front().image;
  inputs[1] = rearranged_weights(inputs[1], spread_weights(weights, phases));
  return {make_node(op::Convolution{window}, inputs)};
}

}  // namespace

void fold_space_to_depth(const Model& model) { rewrite(model, fold); }

}  // namespace ocellus::lowering
