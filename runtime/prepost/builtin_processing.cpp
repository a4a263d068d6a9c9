#include "runtime/prepost/builtin_processing.hpp"

#include <algorithm>

#include "ocellus/runtime/processor.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::vector<float> values_of(const Port& input, const BuiltinProcessingOptions::Values& values) {
  const auto found =
      std::ranges::find_if(values, [&](const auto& entry) { return input.has_name(entry.first); });
  return found == values.end() ? std::vector<float>{} : found->second;
}

/// Whether the input has three channels, a height and a width. Without a layout it must look like NCHW or
/// NHWC.
bool is_image(const Port& input, const Layout& layout) {
  const PartialShape shape = input.shape();
  if (!shape.has_rank()) return false;
  if (layout.empty()) return guess_channels(shape) == "?C??" || guess_channels(shape) == "???C";
  const std::optional<std::size_t> channels = layout.axis('C', shape.rank());
  return layout.has('H') && layout.has('W') && channels && shape[*channels] == 3;
}

/// The element type that the application will use for each port, where it differs from the model's.
std::map<Port, ElementType> tensor_types(const Model& model, const Precisions& precisions) {
  std::map<Port, ElementType> types;
  Ports ports = model.inputs();
  for (const Port& input : ports) {
    types[input] =
        precisions.inputs.value_or(is_image(input, input.layout()) ? ElementType::u8 : input.type());
  }
  for (const Port& output : model.outputs())
    types[ports.emplace_back(output)] = precisions.outputs.value_or(output.type());
  for (const auto& entry : precisions.by_name) {
    const auto port =
        std::ranges::find_if(ports, [&](const Port& candidate) { return candidate.has_name(entry.first); });
    check(port != ports.end(),
          "a precision is given for '{}', but the model has no input or output of that name", entry.first);
    types[*port] = entry.second;
  }
  std::erase_if(types, [](const auto& entry) { return entry.first.type() == entry.second; });
  return types;
}

/// Sets each input's layout to the one that the options say the model expects. Throws if an option names an
/// unknown input.
void apply_source_layouts(const Model& model, const BuiltinProcessingOptions& options) {
  for (const BuiltinProcessingOptions::Values* values : {&options.mean, &options.scale}) {
    for (const auto& entry : *values) model.input(entry.first);
  }
  for (const auto& entry : options.layouts) {
    const Port input = model.input(entry.first);
    if (entry.second.source.empty()) continue;
    with_context([&] { return message("input '{}'", entry.first); },
                 [&] { input.set_layout(entry.second.source); });
  }
}

}  // namespace

ModelWithProcessing add_builtin_processing(const Model& model, const BuiltinProcessingOptions& options) {
  const Model annotated = model.clone();
  apply_source_layouts(annotated, options);
  const auto types =
      options.precisions ? tensor_types(annotated, *options.precisions) : std::map<Port, ElementType>{};
  const ReversibleInputs reversible =
      options.reverse_channels ? find_reversible_inputs(annotated, options.layouts) : ReversibleInputs{};

  PrePostProcessor processor(annotated);
  for (std::size_t index = 0; index < annotated.parameters().size(); ++index) {
    const Port input = annotated.input(index);
    const std::vector<float> mean = values_of(input, options.mean);
    const std::vector<float> scale = values_of(input, options.scale);
    const Layout target = user_layout_of(input, options.layouts).target;
    const auto reversal = std::ranges::find(reversible.inputs, input.any_name(), &ReversibleInput::name);
    const bool reversed = reversal != reversible.inputs.end();
    const bool normalized = !mean.empty() || !scale.empty();
    if (!normalized && !reversed && target.empty() && !types.contains(input)) continue;

    InputInfo& info = processor.input(index);
    const Layout guess = guess_layout_for_values(input, options.layouts, mean, scale);
    info.model().set_layout(reversed ? reversal->layout : guess);
    info.tensor().set_layout(target);
    const ElementType type = types.contains(input) ? types.at(input) : input.type();
    info.tensor().set_element_type(type);
    if (normalized && type != ElementType::f32) info.preprocess().convert_element_type(ElementType::f32);
    if (reversed) info.preprocess().reverse_channels();
    if (!mean.empty()) info.preprocess().mean(mean);
    if (!scale.empty()) info.preprocess().scale(scale);
  }
  for (std::size_t index = 0; index < annotated.results().size(); ++index) {
    const auto type = types.find(annotated.output(index));
    if (type != types.end()) processor.output(index).tensor().set_element_type(type->second);
  }
  return {processor.build(), to_string(processor), reversible.warning};
}

}  // namespace ocellus
