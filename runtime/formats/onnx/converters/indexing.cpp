#include "runtime/ops/indexing.hpp"

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/ops/selection.hpp"

namespace ocellus::onnx_format {
namespace {

Ports gather_node(const OnnxNode& node) {
  return {make_node(op::Gather{integer(node, "axis", 0)}, node.inputs())};
}

Ports gather_elements(const OnnxNode& node) {
  return {make_node(op::GatherElements{integer(node, "axis", 0)}, node.inputs())};
}

Ports gather_nd(const OnnxNode& node) {
  return {make_node(op::GatherND{integer(node, "batch_dims", 0)}, node.inputs())};
}

op::ScatterMode scatter_mode(const OnnxNode& node) {
  using enum op::ScatterMode;
  return choice<op::ScatterMode>(
      node, "reduction",
      {{"none", replace}, {"add", sum}, {"mul", product}, {"min", minimum}, {"max", maximum}});
}

Ports scatter_elements(const OnnxNode& node) {
  return {make_node(op::ScatterElements{integer(node, "axis", 0), scatter_mode(node)}, node.inputs())};
}

Ports scatter_nd(const OnnxNode& node) {
  return {make_node(op::ScatterND{scatter_mode(node)}, node.inputs())};
}

Ports non_zero(const OnnxNode& node) { return {make_node(op::NonZero{}, node.inputs())}; }

Ports range(const OnnxNode& node) { return {make_node(op::Range{}, node.inputs())}; }

/// The node's input, flattened if the node has no `axis` attribute.
Port flattened_without_axis(const OnnxNode& node) {
  return node.has_attribute("axis") ? node.input(0) : flattened(node.input(0));
}

Ports compress(const OnnxNode& node) {
  const Port kept = squeeze(make_node(op::NonZero{}, {node.input(1)}), {0});
  return {gather(flattened_without_axis(node), kept, integer(node, "axis", 0))};
}

Ports one_hot_node(const OnnxNode& node) {
  const Port depth = as_scalar(convert(node.input(1), ElementType::i64));
  const Port hot =
      one_hot(wrapped(convert(node.input(0), ElementType::i64), depth), depth, integer(node, "axis", -1));
  return {select(hot, gather(node.input(2), 1), gather(node.input(2), 0))};
}

/// For each element of the matrices in `x`, how far it is above the main diagonal.
Port diagonals(const Port& x) { return count_up(size_at(x, -1)) - unsqueeze(count_up(size_at(x, -2)), {1}); }

Ports eye_like(const OnnxNode& node) {
  const Port& x = node.input(0);
  return {convert(equal(diagonals(x), integer(node, "k", 0)), node.attribute("dtype", x.type()))};
}

Ports trilu(const OnnxNode& node) {
  const Port& x = node.input(0);
  const Port k = node.has_input(1) ? as_scalar(node.input(1)) : number(0, ElementType::i64);
  const BinaryKind keeps = node.attribute("upper", true) ? BinaryKind::greater_equal : BinaryKind::less_equal;
  return {select(binary(keeps, diagonals(x), k), x, 0)};
}

Ports top_k(const OnnxNode& node) {
  node.attribute("sorted", true);  // Sorted values also satisfy a node that takes any order.
  const Port k = node.has_input(1) ? node.input(1) : integers({node.attribute<std::int64_t>("k")});
  return make_node(op::TopK{integer(node, "axis", -1), node.attribute("largest", true)}, {node.input(0), k})
      ->outputs();
}

template <bool Largest>
Ports arg_extreme(const OnnxNode& node) {
  const Port& x = node.input(0);
  const std::int64_t axis = integer(node, "axis", 0);
  const Port index =
      node.attribute("select_last_index", false)
          ? size_at(x, axis) - 1 - first_extreme_index(slice(x, axis, -1, -to_the_end, -1), axis, Largest)
          : first_extreme_index(x, axis, Largest);
  return {node.attribute("keepdims", true) ? index : squeeze(index, {axis})};
}

Ports unique(const OnnxNode& node) {
  const op::Unique op{integer(node, "axis", 0), node.attribute("sorted", true)};
  return make_node(op, {flattened_without_axis(node)})->outputs();
}

Ports non_max_suppression(const OnnxNode& node) {
  Ports inputs{node.input(0), node.input(1), node.has_input(2) ? node.input(2) : number(0, ElementType::i64),
               node.has_input(3) ? node.input(3) : number(0, ElementType::f32)};
  if (node.has_input(4)) inputs.push_back(node.input(4));
  return {make_node(op::NonMaxSuppression{node.attribute("center_point_box", false)}, inputs)};
}

constexpr auto indexing_table = std::to_array<Builtin>({
    {"ArgMax", arg_extreme<true>},
    {"ArgMin", arg_extreme<false>},
    {"Compress", compress},
    {"EyeLike", eye_like, Inputs::exact},
    {"Gather", gather_node},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"NonMaxSuppression", non_max_suppression},
    {"NonZero", non_zero},
    {"OneHot", one_hot_node, Inputs::exact},
    {"Range", range},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"TopK", top_k},
    {"Trilu", trilu},
    {"Unique", unique},
});

}  // namespace

Builtins indexing_converters() { return indexing_table; }

}  // namespace ocellus::onnx_format
