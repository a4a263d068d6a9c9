// Readers of elementwise layers, and of the normalisations and reductions that decompose into them.
#include <cmath>

#include "runtime/core/check.hpp"
#include "runtime/formats/ir/layer.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/pooling.hpp"

namespace ocellus::ir {
namespace {

using op::BinaryKind;
using op::ReduceKind;
using op::UnaryKind;

Port sqrt(const Port& x) { return unary(UnaryKind::sqrt, x); }

Port reduce_over(ReduceKind kind, const Port& x, const Port& axes, bool keep_dims = true) {
  return make_node(op::Reduce{kind, keep_dims}, {x, axes});
}

/// The axes of `x` from `first` to the last.
Port axes_from(std::int64_t first, const Port& x) {
  Shape axes;
  for (std::int64_t axis = first; axis < rank_of(x); ++axis) axes.push_back(axis);
  return integers(axes);
}

Port read_divide(const Layer& layer) {
  const Port& a = layer.input(0);
  const Port& b = layer.input(1);
  const bool floors = is_integer(a.type()) && is_signed(a.type()) && layer.data.get("m_pythondiv", true);
  return floors ? (a - binary(BinaryKind::floor_mod, a, b)) / b : a / b;
}

Port read_prelu(const Layer& layer) {
  const Port& x = layer.input(0);
  Port slope = layer.input(1);
  const auto* fixed = slope.node()->as<op::Constant>();
  if (fixed != nullptr && fixed->value.size() == 1 && is_float(x.type()) &&
      fixed->value.shape().size() <= 1) {
    return unary(UnaryKind::leaky_relu, x, fixed->value.item<float>());
  }
  // One-dimensional slopes apply per channel if their length matches the number of channels.
  if (rank_of(slope) == 1 && layer.rank() > 2 && slope.shape()[0].compatible(x.shape()[1]))
    slope = along_axis(slope, x, 1);
  return binary(BinaryKind::prelu, x, slope);
}

Port read_round(const Layer& layer) {
  const Port& x = layer.input(0);
  if (!is_float(x.type())) return x;
  if (layer.data.choice("mode", {"half_to_even", "half_away_from_zero"}) == 0)
    return unary(UnaryKind::round, x);
  const Port size = abs(x);
  const Port whole = floor(size);
  return unary(UnaryKind::sign, x) * select(less(size - whole, 0.5), whole, whole + 1);
}

Port read_is_inf(const Layer& layer) {
  const Port& x = layer.input(0);
  const auto is = [&](std::string_view key, double infinity) {
    return equal(x, layer.data.get(key, true) ? infinity : NAN);
  };
  return binary(BinaryKind::logical_or, is("detect_negative", -HUGE_VAL), is("detect_positive", HUGE_VAL));
}

Port read_mvn(const Layer& layer) {
  const Port& x = layer.input(0);
  const auto epsilon = layer.data.get<float>("eps");
  const auto listed = layer.data.get("reduction_axes", Shape{});
  Port axes = layer.inputs.size() > 1 ? layer.input(1) : integers(listed);
  if (layer.inputs.size() == 1 && listed.empty())
    axes = axes_from(layer.data.get("across_channels", false) ? 1 : 2, x);
  Port centred = x - reduce_over(ReduceKind::mean, x, axes);
  if (!layer.data.get<bool>("normalize_variance")) return centred;
  if (layer.data.choice("eps_mode", {"inside_sqrt", "outside_sqrt"}) == 0)
    return standardize(x, axes, epsilon);
  return centred / (sqrt(reduce_over(ReduceKind::mean, centred * centred, axes)) + epsilon);
}

Port read_normalize_l2(const Layer& layer) {
  const Port& x = layer.input(0);
  const Port squares = reduce_over(ReduceKind::sum, x * x, layer.input(1));
  const auto epsilon = layer.data.get<float>("eps");
  return x / sqrt(layer.data.choice("eps_mode", {"add", "max"}) == 0 ? squares + epsilon
                                                                     : maximum(squares, epsilon));
}

Port read_lrn(const Layer& layer) {
  const Port& x = layer.input(0);
  const auto size = layer.data.get<std::int64_t>("size");
  const auto alpha = layer.data.get<float>("alpha");
  const auto beta = layer.data.get<float>("beta");
  const auto bias = layer.data.get<float>("bias");
  if (layer.constant_ints(1) == Shape{1}) return local_response_norm(x, size, alpha, beta, bias);
  if (layer.constant_ints(1) != axes_from(2, x).info().value.to_vector<std::int64_t>()) {
    unsupported("its axes are {}, neither the channels nor all the spatial axes", layer.constant_ints(1));
  }
  check(size > 0, "expected a positive size, found {}", size);
  const auto all = [&](std::int64_t value) { return Shape(layer.rank() - 2, value); };
  const op::Window window{.kernel = all(size), .pads_begin = all((size - 1) / 2), .pads_end = all(size / 2)};
  return x / power(make_node(op::AvgPool{window, true}, {x * x}) * alpha + bias, beta);
}

Port read_batch_norm(const Layer& layer) {
  // Before opset 5, the data is the third input.
  const std::size_t shift = layer.opset < 5 ? 0 : 1;
  const Port& x = layer.input(layer.opset < 5 ? 2 : 0);
  const Port scale = layer.input(shift) / sqrt(layer.input(4) + layer.data.get<float>("epsilon"));
  return x * along_axis(scale, x, 1) + along_axis(layer.input(shift + 1) - layer.input(3) * scale, x, 1);
}

Port read_group_norm(const Layer& layer) {
  const Port& x = layer.input(0);
  const Port groups = reshape(x, {0, layer.data.get<std::int64_t>("num_groups"), -1});
  const Port normal =
      reshape_to(standardize(groups, integers({2}), layer.data.get<float>("epsilon")), {shape_of(x)});
  return normal * along_axis(layer.input(1), x, 1) + along_axis(layer.input(2), x, 1);
}

Port read_attention(const Layer& layer) {
  const Port& query = layer.input(0);
  const Port& key = layer.input(1);
  if (layer.inputs.size() > 5) unsupported("attention sinks are not supported");
  const Port scale =
      layer.inputs.size() > 4 ? layer.input(4) : 1 / sqrt(convert(sizes_at(query, {-1}), query.type()));
  Port scores = make_node(op::MatMul{.transpose_b = true}, {query * scale, key});
  Port mask = layer.inputs.size() > 3 ? layer.input(3) : Port();
  if (layer.data.get("causal", false)) {
    mask = greater_equal(unsqueeze(count_up(sizes_at(query, {-2})), {1}), count_up(sizes_at(key, {-2})));
  }
  if (mask) scores = mask.type() == ElementType::boolean ? select(mask, scores, -HUGE_VAL) : scores + mask;
  return make_node(op::MatMul{}, {make_node(op::Softmax{-1}, {scores}), layer.input(2)});
}

Port reduce_like(const Layer& layer, ReduceKind kind, const Port& x) {
  return reduce_over(kind, x, layer.input(1), layer.data.get("keep_dims", false));
}

Port reduce_booleans(const Layer& layer, ReduceKind kind) {
  const Port flags = convert(layer.input(0), ElementType::u8);
  return convert(reduce_like(layer, kind, flags), ElementType::boolean);
}

Port read_swish(const Layer& layer) {
  const Port& x = layer.input(0);
  const bool plain = layer.inputs.size() == 1 || layer.input(1).info().value == Tensor::scalar(1.0F);
  return plain ? unary(UnaryKind::swish, x) : x * sigmoid(x * layer.input(1));
}

Port read_selu(const Layer& layer) {
  return unary(UnaryKind::elu, layer.input(0), layer.constant_float(1)) * layer.input(2);
}

Port read_clamp(const Layer& layer) {
  const auto low = layer.data.get<float>("min");
  const auto high = layer.data.get<float>("max");
  const Port& x = layer.input(0);
  return is_float(x.type()) ? clamp(x, low, high) : clamp(x, std::ceil(low), std::floor(high));
}

Port read_gelu(const Layer& layer) {
  const bool exact = layer.data.choice("approximation_mode", {"erf", "tanh"}) == 0;
  return unary(exact ? UnaryKind::gelu : UnaryKind::gelu_tanh, layer.input(0));
}

Port read_hard_sigmoid(const Layer& layer) {
  return unary(UnaryKind::hard_sigmoid, layer.input(0), layer.constant_float(1), layer.constant_float(2));
}

Port read_squared_difference(const Layer& layer) {
  const Port difference = layer.input(0) - layer.input(1);
  return difference * difference;
}

}  // namespace

void add_elementwise_readers(LayerReaders& readers) {
  using In = const Layer&;
  add_readers(
      readers,
      {
          {"Divide", read_divide},
          {"PReLU", read_prelu},
          {"PRelu", read_prelu},
          {"Round", read_round},
          {"IsInf", read_is_inf},
          {"Swish", read_swish},
          {"Selu", read_selu},
          {"Clamp", read_clamp},
          {"Gelu", read_gelu},
          {"HardSigmoid", read_hard_sigmoid},
          {"SquaredDifference", read_squared_difference},
          {"MVN", read_mvn},
          {"NormalizeL2", read_normalize_l2},
          {"LRN", read_lrn},
          {"BatchNormInference", read_batch_norm},
          {"GroupNormalization", read_group_norm},
          {"ScaledDotProductAttention", read_attention},
          {"HSigmoid",
           [](In layer) { return unary(UnaryKind::hard_sigmoid, layer.input(0), 1.0F / 6, 0.5F); }},
          {"SoftSign", [](In layer) { return layer.input(0) / (abs(layer.input(0)) + 1); }},
          {"IsFinite", [](In layer) { return less(abs(layer.input(0)), HUGE_VAL); }},
          {"Identity", [](In layer) { return layer.input(0); }},
          {"ConvertLike", [](In layer) { return convert(layer.input(0), layer.input(1).type()); }},
          {"Einsum", [](In layer) { return einsum(layer.data.get<std::string>("equation"), layer.inputs); }},
          {"ReduceL1", [](In layer) { return reduce_like(layer, ReduceKind::sum, abs(layer.input(0))); }},
          {"ReduceL2",
           [](In layer) {
             return sqrt(reduce_like(layer, ReduceKind::sum, layer.input(0) * layer.input(0)));
           }},
          {"ReduceLogicalAnd", [](In layer) { return reduce_booleans(layer, ReduceKind::minimum); }},
          {"ReduceLogicalOr", [](In layer) { return reduce_booleans(layer, ReduceKind::maximum); }},
      });
}

}  // namespace ocellus::ir
