#include "tools/command/model_edits.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "models/support/text.hpp"
#include "ocellus/runtime/passes.hpp"

namespace ocellus::command {
namespace {

PartialShape parse_shape(std::string_view text) {
  std::vector<Dimension> sizes;
  for (const double size : parse_numbers(text)) {
    check(size == std::floor(size) && size >= -1 && size <= Tensor::max_bytes,
          "expected a shape such as 1,3,?,?, found '{}'", text);
    sizes.emplace_back(static_cast<std::int64_t>(size));
  }
  return sizes;
}

ElementType parse_precision(std::string_view option, std::string_view name) {
  return with_context([&] { return option; }, [&] { return parse_element_type(lower_case(name)); });
}

bool has_batch_axis(const Model& model) {
  return std::ranges::any_of(model.inputs(), [](const Port& input) { return input.layout().has('N'); });
}

bool has_axes(const Port& input) { return input.shape().has_rank() && input.shape().rank() > 0; }

void change_batch(Model& model, Dimension batch) {
  if (has_batch_axis(model)) return set_batch(model, batch);
  std::map<Port, PartialShape> shapes;
  for (const Port& input : model.inputs()) {
    if (has_axes(input)) (shapes[input] = input.shape())[0] = batch;
  }
  model.reshape(shapes);
}

}  // namespace

void ModelEdits::add_arguments(std::vector<Argument>& arguments) {
  arguments.insert(
      arguments.end(),
      {{"--shape", &shapes, "[NAME=]1,3,?,?", "An input's shape; ? is dynamic"},
       {"--layout", &layouts, "[NAME=]NCHW", "What an input's axes mean, where the model does not say"},
       {"--batch", &batch, "N", "The size of axis N, or of the first axis if no layout names N"},
       {"--input-precision", &input_precision, "TYPE", "The type of every input: u8, f16, f32, ..."},
       {"--output-precision", &output_precision, "TYPE", "The type of every output"},
       {"--precision", &precisions, "NAME=TYPE", "The type of one input or output"}});
}

void ModelEdits::reshape(Model& model) const {
  std::map<Port, PartialShape> sizes;
  for_each_input_value(model, "--shape", shapes,
                       [&](const Port& input, const std::string& text) { sizes[input] = parse_shape(text); });
  if (!sizes.empty()) with_context([] { return "--shape"; }, [&] { model.reshape(sizes); });
  for_each_input_value(model, "--layout", layouts,
                       [](const Port& input, const std::string& text) { input.set_layout({text}); });
  if (batch > 0) with_context([] { return "--batch"; }, [&] { change_batch(model, batch); });
}

Precisions ModelEdits::parsed_precisions() const {
  Precisions parsed;
  if (!input_precision.empty()) parsed.inputs = parse_precision("--input-precision", input_precision);
  if (!output_precision.empty()) parsed.outputs = parse_precision("--output-precision", output_precision);
  for (const std::string& argument : precisions) {
    const std::size_t at = argument.rfind('=');
    check(at != std::string::npos, "--precision: expected NAME=TYPE, found '{}'", argument);
    parsed.by_name[argument.substr(0, at)] = parse_precision("--precision", argument.substr(at + 1));
  }
  return parsed;
}

void for_each_input_value(const Model& model, std::string_view option,
                          const std::vector<std::string>& arguments,
                          const std::function<void(const Port& input, const std::string& value)>& apply) {
  std::set<Port> seen;
  for (const std::string& argument : arguments) {
    with_context([&] { return option; },
                 [&] {
                   const std::size_t at = argument.rfind('=');
                   const bool named = at != std::string::npos;
                   const Port input =
                       named ? model.input(std::string_view(argument).substr(0, at)) : model.input();
                   check(seen.insert(input).second, "input '{}' is given twice", input.any_name());
                   apply(input, named ? argument.substr(at + 1) : argument);
                 });
  }
}

std::vector<double> parse_numbers(std::string_view text) {
  const bool bracketed = text.size() >= 2 && (text.front() == '[' || text.front() == '{') &&
                         (text.back() == ']' || text.back() == '}');
  const std::string_view list = trimmed(bracketed ? text.substr(1, text.size() - 2) : text);
  std::vector<double> numbers;
  if (list.empty()) return numbers;
  for (const std::string& item : split(list, ',')) {
    const std::string_view word = trimmed(item) == "?" ? "-1" : trimmed(item);
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    check(error == std::errc{} && end == word.data() + word.size() && std::isfinite(numbers.back()),
          "expected comma-separated numbers, found '{}'", text);
  }
  return numbers;
}

}  // namespace ocellus::command
