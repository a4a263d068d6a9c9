// ONNX sequences (lists of tensors, exported from Python's lists) are resolved at read time, and never run.
#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/formats/onnx/four_bit.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::onnx_format {
namespace {

/// A placeholder op for a sequence. Its inputs are the elements or, if it has an axis, a tensor and the sizes
/// of the parts to split it into.
struct Sequence {
  std::optional<std::int64_t> axis;
  bool keeps_axis = true;

  static std::string_view name() { return "Sequence"; }
  static std::vector<TensorInfo> infer(Infos /*inputs*/) { return {{.shape = PartialShape::dynamic()}}; }
  static void evaluate(Tensors /*inputs*/, Tensors /*outputs*/) { fail("a sequence cannot run"); }
};

const Sequence& sequence_of(const OnnxNode& node) {
  const auto* sequence = node.input(0).node()->as<Sequence>();
  check(sequence != nullptr, "expected a sequence, found {}", node.input(0).info());
  for (std::size_t i = 1; i < node.input_count(); ++i) expect_tensor(node.input(i));
  return *sequence;
}

Ports elements_of(const OnnxNode& node) {
  const Sequence& sequence = sequence_of(node);
  const Ports& inputs = node.input(0).node()->inputs();
  if (!sequence.axis) return inputs;
  const Dimension count = op::expect_rank(inputs[1].info(), 1, "the sizes")[0];
  if (!count.is_static()) unsupported("the length of the sequence must be known before the model runs");
  Ports parts = make_node(op::Split{*sequence.axis, count.size()}, inputs)->outputs();
  for (Port& part : parts) part = sequence.keeps_axis ? part : squeeze(part, {*sequence.axis});
  return parts;
}

/// The element at a constant position. The position may be up to `slack` past the last element.
Ports::iterator element_at(Ports& elements, const Port& position, std::int64_t slack) {
  const Tensor value = constant_value(position);
  if (!value) unsupported("the position must be a constant");
  const auto index = value.item<std::int64_t>();
  const std::int64_t count = std::ssize(elements);
  check(index >= -count && index < count + slack, "a sequence of {} has no position {}", count, index);
  return (index < 0 ? elements.end() : elements.begin()) + index;
}

Ports make_sequence(Ports elements) { return {make_node(Sequence{}, std::move(elements))}; }

Ports construct(const OnnxNode& node) { return make_sequence(node.inputs()); }

Ports empty(const OnnxNode& node) {
  node.attribute("dtype", ElementType::f32);  // Marks it as read. The elements have their own type.
  return make_sequence({});
}

Ports split_to_sequence(const OnnxNode& node) {
  const Port& x = node.input(0);
  const Sequence sequence{integer(node, "axis", 0), node.attribute("keepdims", true) || node.has_input(1)};
  Port sizes = node.has_input(1) ? convert(node.input(1), ElementType::i64) : number(1, ElementType::i64);
  if (rank_of(sizes) == 0) {
    const Port whole = size_at(x, integer(node, "axis", 0));
    sizes = minimum(whole - count_up((whole + sizes - 1) / sizes) * sizes, sizes);
  }
  return {make_node(sequence, {x, sizes})};
}

Ports at(const OnnxNode& node) {
  const Sequence& sequence = sequence_of(node);
  Ports inputs = node.input(0).node()->inputs();
  if (!sequence.axis) return {*element_at(inputs, node.input(1), 0)};
  const Port position = flattened(node.input(1));
  const Port stop = gather(make_node(op::CumSum{}, {inputs[1], number(0, ElementType::i64)}), position);
  const Port part = make_node(op::Slice{}, {inputs[0], stop - gather(inputs[1], position), stop,
                                            integers({1}), integers({*sequence.axis})});
  return {sequence.keeps_axis ? part : squeeze(part, {*sequence.axis})};
}

Ports length(const OnnxNode& node) {
  const Ports& inputs = node.input(0).node()->inputs();
  return {sequence_of(node).axis ? size_at(inputs[1], 0) : Operand(std::ssize(inputs)).port()};
}

Ports insert(const OnnxNode& node) {
  Ports elements = elements_of(node);
  elements.insert(node.has_input(2) ? element_at(elements, node.input(2), 1) : elements.end(), node.input(1));
  return make_sequence(elements);
}

Ports erase(const OnnxNode& node) {
  Ports elements = elements_of(node);
  elements.erase(element_at(elements, node.has_input(1) ? node.input(1) : number(-1, ElementType::i64), 0));
  return make_sequence(elements);
}

Ports join(const OnnxNode& node) {
  Ports elements = elements_of(node);
  const auto axis = node.attribute<std::int64_t>("axis");
  if (node.attribute("new_axis", false)) {
    for (Port& element : elements) element = unsqueeze(element, {axis});
  }
  return {concat(elements, axis)};
}

constexpr auto sequence_table = std::to_array<Builtin>({
    {"ConcatFromSequence", join, Inputs::sequences},
    {"SequenceAt", at, Inputs::sequences},
    {"SequenceConstruct", construct, Inputs::exact},
    {"SequenceEmpty", empty},
    {"SequenceErase", erase, Inputs::sequences},
    {"SequenceInsert", insert, Inputs::sequences},
    {"SequenceLength", length, Inputs::sequences},
    {"SplitToSequence", split_to_sequence, Inputs::exact},
});

}  // namespace

void expect_tensor(const Port& port) {
  if (is_four_bit(port))
    unsupported("'{}' has 4-bit integers, which are supported only for quantisation and casts",
                port.any_name());
  if (port && port.node()->is<Sequence>()) {
    unsupported("'{}' is a sequence, which only the sequence ops of its own graph can take", port.any_name());
  }
}

Builtins sequence_converters() { return sequence_table; }

}  // namespace ocellus::onnx_format
