#include "runtime/formats/onnx/converters/builtin.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/four_bit.hpp"
#include "runtime/ops/builder.hpp"

namespace ocellus::onnx_format {

std::span<const Family> builtin_families() {
  static constexpr auto control_flow = std::to_array<Builtin>(
      {{"If", nullptr, Inputs::exact}, {"Loop", nullptr, Inputs::exact}, {"Scan", nullptr, Inputs::exact}});
  static const auto families = std::to_array<Family>({
      {"Elementwise", elementwise_converters()},
      {"Shapes and movement", shape_converters()},
      {"Indexing and selection", indexing_converters()},
      {"Reductions and losses", reduction_converters()},
      {"Layers", layer_converters()},
      {"Normalisation", normalization_converters()},
      {"Sampling", sampling_converters()},
      {"Recurrent layers", recurrent_converters()},
      {"Attention", attention_converters()},
      {"Quantisation", quantization_converters()},
      {"Signals", signal_converters()},
      {"Sequences", sequence_converters()},
      {"Control flow", control_flow},
  });
  return families;
}

const Builtin* find_builtin(std::string_view type) {
  static const auto by_type = [] {
    std::unordered_map<std::string_view, const Builtin*> map;
    for (const Family& family : builtin_families()) {
      for (const Builtin& builtin : family.converters) map.emplace(builtin.type, &builtin);
    }
    return map;
  }();
  const auto found = by_type.find(type);
  return found == by_type.end() ? nullptr : found->second;
}

Port widened(const Port& x) {
  if (!x || !is_float(x.type()) || size_of(x.type()) > 2) return x;
  if (x.node()->is<op::Convert>() && x.node()->input(0).type() == ElementType::f32) return x.node()->input(0);
  const Port wide = convert(x, ElementType::f32);
  return x.node()->is<op::Constant>() && wide.info().value ? constant(wide.info().value) : wide;
}

ElementType prepare_inputs(const Builtin& builtin, Ports& inputs) {
  if (builtin.inputs != Inputs::sequences) {
    for (const Port& input : inputs)
      expect_tensor(builtin.inputs == Inputs::four_bit ? in_bytes(input) : input);
  }
  if (builtin.inputs != Inputs::widened) return ElementType::f32;
  const auto first =
      std::ranges::find_if(inputs, [](const Port& input) { return input && is_float(input.type()); });
  const ElementType type =
      first != inputs.end() && size_of(first->type()) == 2 ? first->type() : ElementType::f32;
  for (Port& input : inputs) input = widened(input);
  return type;
}

Ports finish_outputs(const OnnxNode& node, Ports outputs, ElementType float_type) {
  // These attributes can be ignored: they concern training, repeat what the inputs say, or matter only for
  // types that are rejected anyway.
  constexpr auto ignorable =
      std::to_array<std::string_view>({"broadcast", "consumed_inputs", "hidden_size", "is_test",
                                       "kernel_shape", "momentum", "output_sequence", "precision", "ratio",
                                       "round_mode", "saturate", "seed", "softmax_precision", "stash_type"});
  for (const std::string& name : node.unread_attributes()) {
    if (std::ranges::count(ignorable, name) == 0) unsupported("attribute '{}' is not supported", name);
  }
  for (Port& output : outputs) {
    if (output.type() == ElementType::f32) output = convert(output, float_type);
  }
  return outputs;
}

}  // namespace ocellus::onnx_format
