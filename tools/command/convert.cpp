// `ocellus convert`: writes a model as OpenVINO IR, optionally with built-in preprocessing.
#include "models/resolve.hpp"
#include "ocellus/runtime/ir.hpp"
#include "ocellus/runtime/passes.hpp"
#include "tools/command/model_argument.hpp"
#include "tools/command/model_edits.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct ConvertOptions {
  std::string model;
  std::string output;
  ModelEdits edits;
  std::vector<std::string> tensor_layouts;
  std::vector<std::string> means;
  std::vector<std::string> scales;
  bool reverse_channels = false;
  bool compress = false;
};

BuiltinProcessingOptions::Values parse_values(const Model& model, std::string_view option,
                                              const std::vector<std::string>& arguments) {
  BuiltinProcessingOptions::Values values;
  for_each_input_value(model, option, arguments, [&](const Port& input, const std::string& text) {
    const std::vector<double> numbers = parse_numbers(text);
    check(!numbers.empty() && text.find('?') == std::string::npos,
          "expected comma-separated numbers, found '{}'", text);
    values[input.any_name()] = Tensor::of({std::ssize(numbers)}, numbers).to_vector<float>();
  });
  return values;
}

BuiltinProcessingOptions preprocessing_of(const ConvertOptions& options, const Model& model) {
  BuiltinProcessingOptions preprocessing{.mean = parse_values(model, "--mean", options.means),
                                         .scale = parse_values(model, "--scale", options.scales),
                                         .reverse_channels = options.reverse_channels};
  for_each_input_value(
      model, "--tensor-layout", options.tensor_layouts, [&](const Port& input, const std::string& text) {
        check(!input.layout().empty(), "the model does not say what the axes of '{}' mean: give --layout too",
              input.any_name());
        preprocessing.layouts[input.any_name()].target = Layout(text);
      });
  if (options.edits.has_precisions()) preprocessing.precisions = options.edits.parsed_precisions();
  return preprocessing;
}

ExitStatus convert(const ConvertOptions& options) {
  check(std::filesystem::path(options.output).extension() == ".xml",
        "expected an output file that ends in .xml, found '{}'", options.output);
  Model source = load_model(options.model);
  options.edits.reshape(source);
  auto [model, summary, warning] = add_builtin_processing(source, preprocessing_of(options, source));
  if (!warning.empty()) report(message("warning: {}", warning));

  if (!options.means.empty() || !options.scales.empty() || options.reverse_channels) {
    model.runtime_info()[builtin_preprocessing_key] = "true";
  }
  if (options.compress) CompressToF16{}(model);
  write_ir(model, options.output);

  fmt::print("{}", summary);
  Table ports;
  for (const Port& input : model.inputs())
    ports.push_back({"input", input.any_name(), to_string(input.info()), to_string(input.layout())});
  for (const Port& output : model.outputs())
    ports.push_back({"output", output.any_name(), to_string(output.info()), to_string(output.layout())});
  fmt::print("Wrote {}\n", options.output);
  print_table(ports, "  ");
  return success;
}

}  // namespace

Command convert_command() {
  const auto options = std::make_shared<ConvertOptions>();
  Command command{
      .name = "convert",
      .summary = "Write a model as OpenVINO IR, with its preprocessing built in",
      .arguments =
          {model_argument(options->model),
           {"OUT", &options->output, "", "The .xml file to write; the weights go to the .bin beside it"},
           {"--mean", &options->means, "[NAME=]VALUES",
            "Subtract one value, or one for each of the model's channels"},
           {"--scale", &options->scales, "[NAME=]VALUES",
            "After --mean, divide by one value, or by one for each channel"},
           {"--reverse-channels", &options->reverse_channels, "",
            "Accept BGR where the model expects RGB, or the reverse"},
           {"--tensor-layout", &options->tensor_layouts, "[NAME=]NHWC", "Accept an input in this layout"},
           {"--compress-to-f16", &options->compress, "", "Store the weights as f16, in half the space"}},
      .run = [options] { return convert(*options); }};
  options->edits.add_arguments(command.arguments);
  return command;
}

}  // namespace ocellus::command
