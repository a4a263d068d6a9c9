// `ocellus infer`: runs a model once, reading and writing .npy files.
#include "ocellus/runtime/core.hpp"
#include "runtime/formats/npy.hpp"
#include "tools/command/input_arguments.hpp"
#include "tools/command/model_argument.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

struct InferOptions {
  std::string model;
  std::string device = "CPU";
  std::string precision;
  std::vector<std::string> inputs;
  std::string output_dir;
};

std::vector<Tensor> read_inputs(const std::vector<std::string>& arguments, const Ports& ports) {
  const std::vector<std::string> files = input_files(arguments, ports);
  std::vector<Tensor> tensors(ports.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (!files[i].empty()) tensors[i] = read_input(files[i], ports[i]);
  }
  for (std::size_t i = 0; i < ports.size(); ++i) {
    check(!files[i].empty(), "--input {}=FILE.npy is missing: expected {}{}", ports[i].any_name(),
          ports[i].type(), ports[i].shape());
  }
  return tensors;
}

ExitStatus infer(const InferOptions& options) {
  const CompiledModel model = Core().compile_model(load_model(options.model), options.device,
                                                   {.precision = parse_compute_precision(options.precision)});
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
                    precision_argument(options->precision),
                    {"--input", &options->inputs, "NAME=FILE", "A .npy file, converted to the input's type"},
                    {"--output-dir", &options->output_dir, "DIR", "The folder for 0.npy, 1.npy and so on",
                     true}},
      .run = [options] { return infer(*options); }};
}

}  // namespace ocellus::command
