// run-steps MODEL DEVICE INPUTS.npy OUTPUTS.npy: runs each row of the inputs in turn through one request, so
// that tests can compare a stateful model with other runtimes.
#include <cstring>

#include "ocellus/runtime/core.hpp"
#include "runtime/core/check.hpp"
#include "runtime/formats/npy.hpp"

namespace ocellus {
namespace {

void run_steps(const std::vector<std::string>& arguments) {
  InferRequest request =
      Core().compile_model(Core::read_model(arguments.at(1)), arguments.at(2)).create_infer_request();
  const Tensor inputs = read_npy(arguments.at(3));
  const Tensor input = request.input_tensor();
  const Tensor output = request.output_tensor();
  Shape shape = output.shape();
  shape.insert(shape.begin(), inputs.shape().at(0));
  const Tensor outputs(output.type(), shape);
  for (std::size_t step = 0; step < inputs.byte_size() / input.byte_size(); ++step) {
    std::memcpy(input.bytes(), inputs.bytes() + step * input.byte_size(), input.byte_size());
    request.infer();
    std::memcpy(outputs.bytes() + step * output.byte_size(), output.bytes(), output.byte_size());
  }
  write_npy(arguments.at(4), outputs);
}

}  // namespace
}  // namespace ocellus

int main(int count, char** arguments) try {
  ocellus::run_steps({arguments, arguments + count});
} catch (const std::exception& error) {
  std::fputs(ocellus::message("run-steps: {}\n", error.what()).c_str(), stderr);
  return 1;
}
