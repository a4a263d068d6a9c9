#include "runtime/passes/simplify.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus {
namespace {

using op::BinaryKind;
using op::UnaryKind;

bool is(const Port& port, BinaryKind kind) {
  const auto* binary = port.node()->as<op::Binary>();
  return binary != nullptr && binary->kind == kind;
}

bool is(const Port& port, UnaryKind kind) {
  const auto* unary = port.node()->as<op::Unary>();
  return unary != nullptr && unary->kind == kind;
}

bool near(double value, double expected) { return std::abs(value - expected) < 1e-6 * std::abs(expected); }

/// The value of a one-element constant, unless broadcasting it would raise the rank of `beside`.
std::optional<double> number_in(const Port& port, const Port& beside) {
  const Tensor& value = port.info().value;
  const PartialShape& other = beside.info().shape;
  if (!value || value.size() != 1 || value.shape().size() > (other.has_rank() ? other.rank() : 0))
    return std::nullopt;
  return value.item<double>();
}

/// Returns x if the port is `x + number` or `number + x`, else null.
Port without_addend(const Port& port, double number) {
  if (!is(port, BinaryKind::add)) return {};
  const Ports& operands = port.node()->inputs();
  if (number_in(operands[1], operands[0]) == number) return operands[0];
  return number_in(operands[0], operands[1]) == number ? operands[1] : Port();
}

/// A chain of multiplications, and of divisions by numbers, however it is bracketed.
struct Product {
  Ports factors;
  double number = 1;

  static Product of(const Port& port, int depth = 2) {
    const bool divides = is(port, BinaryKind::divide);
    if (depth == 0 || !(divides || is(port, BinaryKind::multiply))) return {{port}};
    const Ports& operands = port.node()->inputs();
    Product product;
    for (std::size_t side = 0; side < 2; ++side) {
      const bool inverted = divides && side == 1;
      if (const auto number = number_in(operands[side], operands[1 - side])) {
        product.number *= inverted ? 1 / *number : *number;
        continue;
      }
      if (inverted) return {{port}};
      const Product part = of(operands[side], depth - 1);
      product.factors.insert(product.factors.end(), part.factors.begin(), part.factors.end());
      product.number *= part.number;
    }
    return product;
  }
};

/// The activation that `x * gate * number` computes, if any.
std::optional<UnaryKind> gated_activation(const Port& x, const Port& gate, double number) {
  if (const Port erf = without_addend(gate, 1); erf && is(erf, UnaryKind::erf) && near(number, 0.5)) {
    const Product argument = Product::of(erf.node()->input(0), 1);
    if (argument.factors == Ports{x} && near(argument.number, 1 / std::numbers::sqrt2))
      return UnaryKind::gelu;
  }
  const auto* unary = gate.node()->as<op::Unary>();
  if (unary == nullptr) return std::nullopt;
  const Port& argument = gate.node()->input(0);
  if (unary->kind == UnaryKind::clamp && unary->alpha == 0 && unary->beta == 6 && near(number, 1.0 / 6) &&
      without_addend(argument, 3) == x) {
    return UnaryKind::hard_swish;
  }
  if (number != 1) return std::nullopt;
  if (unary->kind == UnaryKind::tanh && is(argument, UnaryKind::softplus) && argument.node()->input(0) == x)
    return UnaryKind::mish;
  if (argument != x) return std::nullopt;
  if (unary->kind == UnaryKind::sigmoid) return UnaryKind::swish;
  if (unary->kind == UnaryKind::hard_sigmoid && near(unary->alpha, 1.0 / 6) && unary->beta == 0.5F)
    return UnaryKind::hard_swish;
  return std::nullopt;
}

Ports fuse_activation(const NodePtr& node) {
  if (!node->is<op::Binary>() || node->output_info().type != ElementType::f32) return {};
  if (is(node, BinaryKind::power)) {
    const Port& x = node->input(0);
    const std::optional<double> exponent = number_in(node->input(1), x);
    if (exponent == 2) return {x * x};
    if (exponent == 3) return {x * x * x};
    return exponent == 0.5 ? Ports{unary(UnaryKind::sqrt, x)} : Ports{};
  }
  for (const int depth : {1, 2}) {
    const Product product = Product::of(node, depth);
    for (std::size_t side = 0; side < 2 && product.factors.size() == 2; ++side) {
      const Port& x = product.factors[side];
      if (const auto kind = gated_activation(x, product.factors[1 - side], product.number))
        return {unary(*kind, x)};
    }
  }
  return {};
}

/// A constant's value for each channel of a tensor [N, channels, ...] of this rank. Returns nothing if the
/// constant varies along another axis.
std::optional<std::vector<float>> per_channel(const Port& port, std::size_t rank, std::int64_t channels) {
  const Tensor& value = port.info().value;
  if (!value || value.shape().size() > rank) return std::nullopt;
  if (value.size() == 1) return std::vector(static_cast<std::size_t>(channels), value.item<float>());
  Shape wanted(rank, 1);
  wanted[1] = channels;
  Shape shape = value.shape();
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape == wanted ? std::optional(value.to_vector<float>()) : std::nullopt;
}

/// Folds the binary op `kind` with the constant `operand` into the convolution's weights and bias. Returns
/// the new convolution, or null if that is not possible.
Port absorb(const Node& convolution, BinaryKind kind, const Port& operand) {
  Ports inputs = convolution.inputs();
  const bool scales = kind == BinaryKind::multiply || kind == BinaryKind::divide;
  if (!inputs[1].info().value || (inputs.size() > 2 && !inputs[2].info().value)) return {};
  // A known value that is not a plain constant holds a device's own form of the weights, such as integers.
  if (scales && !is_constant(inputs[1])) return {};
  const Shape shape = inputs[1].info().value.shape();
  const auto values = per_channel(operand, shape.size(), shape[0]);
  if (!values || shape[0] == 0) return {};

  std::vector<float> bias =
      inputs.size() > 2 ? inputs[2].info().value.to_vector<float>() : std::vector<float>(values->size());
  const Tensor weights = scales ? inputs[1].info().value.clone() : inputs[1].info().value;
  const std::size_t filter_size = weights.size() / bias.size();
  for (std::size_t filter = 0; filter < bias.size(); ++filter) {
    const float value = (*values)[filter];
    if (!scales) {
      bias[filter] += kind == BinaryKind::add ? value : -value;
      continue;
    }
    const float factor = kind == BinaryKind::multiply ? value : 1 / value;
    if (!std::isfinite(factor)) return {};
    bias[filter] *= factor;
    for (float& weight : weights.values<float>().subspan(filter * filter_size, filter_size)) weight *= factor;
  }
  if (scales) inputs[1] = constant(weights);
  return make_node(convolution.op(), {inputs[0], inputs[1], constant(Tensor::of({shape[0]}, bias))},
                   convolution.name());
}

/// A rewrite rule that folds arithmetic with a constant into the convolution before it.
class AbsorbRule {
 public:
  explicit AbsorbRule(const Model& model) : consumers_(model) {}

  Ports operator()(const NodePtr& node) {
    const auto* binary = node->as<op::Binary>();
    if (binary == nullptr || node->output_info().type != ElementType::f32) return {};
    const bool commutes = binary->kind == BinaryKind::add || binary->kind == BinaryKind::multiply;
    if (!commutes && binary->kind != BinaryKind::subtract && binary->kind != BinaryKind::divide) return {};
    for (std::size_t side = 0; side < (commutes ? 2U : 1U); ++side) {
      const Port& source = node->input(side);
      if (!source.node()->is<op::Convolution>() || !consumers_.sole(source)) continue;
      if (const Port absorbed = absorb(*source.node(), binary->kind, node->input(1 - side))) {
        consumers_.copy_readers(node, absorbed);
        return {absorbed};
      }
    }
    return {};
  }

 private:
  Consumers consumers_;
};

Ports absorb_padding(const NodePtr& node) {
  const auto* convolution = node->as<op::Convolution>();
  if (convolution == nullptr || convolution->window.auto_pad != op::AutoPad::none) return {};
  const Node& pad = *node->input(0).node();
  if (!pad.is<op::Pad>() || pad.as<op::Pad>()->mode != op::Pad::Mode::constant) return {};
  if (pad.inputs().size() > 3 &&
      (!pad.input(3).info().value || pad.input(3).info().value.item<double>() != 0))
    return {};

  op::Convolution padded = *convolution;
  for (const std::size_t side : {1U, 2U}) {
    if (!pad.input(side).info().value) return {};
    const auto amounts = pad.input(side).info().value.to_vector<std::int64_t>();
    if (amounts.size() < 3 || amounts[0] != 0 || amounts[1] != 0) return {};
    if (std::ranges::min(amounts) < 0 || std::ranges::max(amounts) > INT32_MAX) return {};
    Shape& pads = side == 1 ? padded.window.pads_begin : padded.window.pads_end;
    pads.resize(amounts.size() - 2);
    for (std::size_t axis = 0; axis < pads.size(); ++axis) pads[axis] += amounts[axis + 2];
  }
  Ports inputs = node->inputs();
  inputs[0] = pad.input(0);
  return {make_node(padded, inputs)};
}

/// If a Concat takes all of a Split's outputs in order, gives it the Split's input instead. The memory
/// planner can then place that input as one block.
Ports cancel_split_concat(const NodePtr& node) {
  const auto* concat = node->as<op::Concat>();
  if (concat == nullptr || !node->output_info().shape.has_rank()) return {};
  const std::size_t rank = node->output_info().shape.rank();
  Ports inputs;
  for (std::span rest(node->inputs()); !rest.empty();) {
    const NodePtr& source = rest.front().node();
    const auto* split = source->as<op::Split>();
    const bool whole = split != nullptr && rest.front().index() == 0 &&
                       source->output_count() <= rest.size() &&
                       normalize_axis(split->axis, rank) == normalize_axis(concat->axis, rank) &&
                       std::ranges::equal(rest.first(source->output_count()), source->outputs());
    inputs.push_back(whole ? source->input(0) : rest.front());
    rest = rest.subspan(whole ? source->output_count() : 1);
  }
  return inputs.size() < node->inputs().size() ? Ports{make_node(*concat, inputs)} : Ports{};
}

}  // namespace

void simplify(const Model& model) {
  rewrite(model, [](const NodePtr& node) {
    for (const auto rule : {fuse_activation, absorb_padding, cancel_split_concat}) {
      if (Ports ports = rule(node); !ports.empty()) return ports;
    }
    return Ports{};
  });
  rewrite(model, AbsorbRule(model));
}

}  // namespace ocellus
