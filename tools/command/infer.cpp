// `ocellus infer`: runs a model once, reading and writing .npy files.
#include "models/support/text.hpp"
#include "ocellus/runtime/core.hpp"
#include "runtime/formats/npy.hpp"
#include "tools/command/model_argument.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct InferOptions {
  std::string model;
  std::string device = "CPU";
  std::vector<std::string> inputs;
  std::string output_dir;
};

/// Parses NAME=FILE into an input index and a path. The name and the path may both contain '='.
std::pair<std::size_t, std::string> parse_input(const std::string& argument, const Ports& ports) {
  const std::size_t first = argument.find('=');
  if (first == std::string::npos && ports.size() == 1) return {0, argument};
  check(first != std::string::npos, "--input: expected NAME=FILE.npy, found '{}'", argument);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    names.push_back(ports[i].any_name());
    for (std::size_t at = first; at != std::string::npos; at = argument.find('=', at + 1)) {
      const std::string name = argument.substr(0, at);
      if (ports[i].has_name(name) || name == names.back()) return {i, argument.substr(at + 1)};
    }
  }
  const std::string name = argument.substr(0, first);
  fail("--input: the model has no input '{}': {}", name, suggestion(name, names));
}

std::vector<Tensor> read_inputs(const std::vector<std::string>& arguments, const Ports& ports) {
  std::vector<Tensor> tensors(ports.size());
  for (const std::string& argument : arguments) {
    const auto [index, file] = parse_input(argument, ports);
    const Port& port = ports[index];
    check(!tensors[index], "--input: '{}' is given twice", port.any_name());
    tensors[index] = read_npy(file).as(port.type());
    check(port.shape().compatible(tensors[index].shape()),
          "{}: expected the shape {} for input '{}', found {}", file, port.shape(), port.any_name(),
          tensors[index].shape());
  }
  for (std::size_t i = 0; i < ports.size(); ++i) {
    check(static_cast<bool>(tensors[i]), "--input {}=FILE.npy is missing: expected {}{}", ports[i].any_name(),
          ports[i].type(), ports[i].shape());
  }
  return tensors;
}

ExitStatus infer(const InferOptions& options) {
  const CompiledModel model = Core().compile_model(load_model(options.model), options.device);
  const std::vector<Tensor> inputs = read_inputs(options.inputs, model.inputs());
  as_runtime_failure([&] {
    InferRequest request = model.create_infer_request();
    const std::vector<Tensor> outputs = request.infer(inputs);
    std::filesystem::create_directories(options.output_dir);
    Table written;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto file = std::filesystem::path(options.output_dir) / message("{}.npy", i);
      write_npy(file, outputs[i]);
      written.push_back({file, model.output(i).any_name(), to_string(outputs[i])});
    }
    print_table(written);
  });
  return success;
}

}  // namespace

Command infer_command() {
  const auto options = std::make_shared<InferOptions>();
  return {
      .name = "infer",
      .summary = "Run a model once on NumPy files",
      .arguments = {model_argument(options->model),
                    device_argument(options->device),
                    {"--input", &options->inputs, "NAME=FILE", "A .npy file, converted to the input's type"},
                    {"--output-dir", &options->output_dir, "DIR", "The folder for 0.npy, 1.npy and so on",
                     true}},
      .run = [options] { return infer(*options); }};
}

}  // namespace ocellus::command
