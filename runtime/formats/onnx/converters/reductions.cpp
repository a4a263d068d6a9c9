#include <cmath>

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/ops/indexing.hpp"

namespace ocellus::onnx_format {
namespace {

Port reduced_axes(const OnnxNode& node) {
  const bool empty_axes_is_noop = node.attribute("noop_with_empty_axes", false);
  if (Port axes = list_argument(node, 1, "axes")) return axes;
  return empty_axes_is_noop ? integers({}) : axes_from(node.input(0), 0);
}

Port reduced(ReduceKind kind, const OnnxNode& node, const Port& x) {
  return make_node(op::Reduce{kind, node.attribute("keepdims", true)}, {x, reduced_axes(node)});
}

template <ReduceKind Kind>
Ports plain(const OnnxNode& node) {
  return {reduced(Kind, node, node.input(0))};
}

Ports l1(const OnnxNode& node) { return {reduced(ReduceKind::sum, node, abs(node.input(0)))}; }

Ports sum_square(const OnnxNode& node) {
  return {reduced(ReduceKind::sum, node, node.input(0) * node.input(0))};
}

Ports l2(const OnnxNode& node) { return {unary(UnaryKind::sqrt, sum_square(node)[0])}; }

Ports log_sum(const OnnxNode& node) {
  return {unary(UnaryKind::log, reduced(ReduceKind::sum, node, node.input(0)))};
}

// The maximum is subtracted first, so that exp() cannot overflow.
Ports log_sum_exp(const OnnxNode& node) {
  const ElementType type = node.input(0).type();
  const Port x = is_float(type) ? node.input(0) : convert(node.input(0), ElementType::f64);
  const Port largest = make_node(op::Reduce{ReduceKind::maximum, true}, {x, reduced_axes(node)});
  const Port shift = select(equal(abs(largest), HUGE_VAL), 0, largest);
  const Port sum = reduced(ReduceKind::sum, node, unary(UnaryKind::exp, x - shift));
  return {convert(unary(UnaryKind::log, sum) + reduced(ReduceKind::sum, node, shift), type)};
}

Ports cumulative_sum(const OnnxNode& node) {
  return {make_node(op::CumSum{node.attribute("exclusive", false), node.attribute("reverse", false)},
                    node.inputs())};
}

template <bool Log>
Ports softmax(const OnnxNode& node) {
  if (node.opset() < 13) return {softmax_from(node.input(0), integer(node, "axis", 1), Log)};
  return {make_node(op::Softmax{integer(node, "axis", -1), Log}, node.inputs())};
}

Ports hardmax(const OnnxNode& node) {
  const auto along = [](const Port& x, std::int64_t axis) {
    return convert(one_hot(squeeze(first_extreme_index(x, axis, true), {axis}), size_at(x, axis), axis),
                   x.type());
  };
  const Port& x = node.input(0);
  if (node.opset() >= 13) return {along(x, integer(node, "axis", -1))};
  return {reshape_to(along(as_matrix(x, integer(node, "axis", 1)), 1), {shape_of(x)})};
}

Port negative_log_likelihood(const OnnxNode& node, const Port& log_probabilities) {
  Port labels = node.input(1);
  Port counts = broadcast_to(true, shape_of(labels));  // True for each label that is not ignored.
  if (node.has_attribute("ignore_index")) {
    counts = not_equal(labels, node.attribute<std::int64_t>("ignore_index"));
    labels = select(counts, labels, 0);
  }
  const Port picked =
      squeeze(make_node(op::GatherElements{1}, {log_probabilities, unsqueeze(labels, {1})}), {1});
  const Port weights =
      select(counts, node.has_input(2) ? gather(node.input(2), labels) : number(1, picked.type()), 0);
  Port losses = select(counts, unary(UnaryKind::negate, picked) * weights, 0);
  enum class Reduction : std::uint8_t { mean, sum, none };
  const auto reduction = choice<Reduction>(
      node, "reduction", {{"mean", Reduction::mean}, {"sum", Reduction::sum}, {"none", Reduction::none}});
  if (reduction == Reduction::none) return losses;
  const Port total = reduce(ReduceKind::sum, flattened(losses), {0}, false);
  return reduction == Reduction::sum ? total
                                     : total / reduce(ReduceKind::sum, flattened(weights), {0}, false);
}

Ports likelihood_loss(const OnnxNode& node) { return {negative_log_likelihood(node, node.input(0))}; }

Ports cross_entropy_loss(const OnnxNode& node) {
  const Port log_probabilities = make_node(op::Softmax{.axis = 1, .log = true}, {node.input(0)});
  return {negative_log_likelihood(node, log_probabilities), log_probabilities};
}

constexpr auto reduction_table = std::to_array<Builtin>({
    {"CumSum", cumulative_sum},
    {"Hardmax", hardmax},
    {"LogSoftmax", softmax<true>},
    {"NegativeLogLikelihoodLoss", likelihood_loss},
    {"ReduceL1", l1},
    {"ReduceL2", l2},
    {"ReduceLogSum", log_sum},
    {"ReduceLogSumExp", log_sum_exp},
    {"ReduceMax", plain<ReduceKind::maximum>},
    {"ReduceMean", plain<ReduceKind::mean>},
    {"ReduceMin", plain<ReduceKind::minimum>},
    {"ReduceProd", plain<ReduceKind::product>},
    {"ReduceSum", plain<ReduceKind::sum>},
    {"ReduceSumSquare", sum_square},
    {"Softmax", softmax<false>},
    {"SoftmaxCrossEntropyLoss", cross_entropy_loss},
});

}  // namespace

Port softmax_from(const Port& x, std::int64_t axis, bool log) {
  if (axis == -1 || (x.info().shape.has_rank() && axis == rank_of(x) - 1))
    return make_node(op::Softmax{axis, log}, {x});
  return reshape_to(make_node(op::Softmax{1, log}, {as_matrix(x, axis)}), {shape_of(x)});
}

Builtins reduction_converters() { return reduction_table; }

}  // namespace ocellus::onnx_format
