// Runs a model on the numbers that it is given, with the runtime alone: no GStreamer is linked.
//
//   runtime MODEL.onnx NUMBER...
#include <cstdio>
#include <cstdlib>
#include <ocellus/runtime.hpp>

int main(int argc, char** argv) try {
  if (argc < 3) throw ocellus::Error("usage: runtime MODEL NUMBER...");
  std::vector<float> numbers;
  for (int i = 2; i < argc; ++i) numbers.push_back(std::strtof(argv[i], nullptr));

  const ocellus::Model model = ocellus::Core::read_model(argv[1]);
  const ocellus::CompiledModel compiled = ocellus::Core().compile_model(model, "CPU");
  ocellus::InferRequest request = compiled.create_infer_request();
  for (const ocellus::Tensor& output : request.infer({ocellus::Tensor::of({1, argc - 2}, numbers)})) {
    std::printf("%s:", to_string(output).c_str());
    for (const float value : output.to_vector<float>()) std::printf(" %g", value);
    std::printf("\n");
  }
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
