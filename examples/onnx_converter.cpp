// Registers a converter for a custom ONNX op, and runs a pipeline whose models may use that op.
//
//   onnx_converter PIPELINE.yaml
#include <cstdio>
#include <ocellus/pipeline.hpp>
#include <ocellus/runtime.hpp>

namespace {

/// ScaledTanh(x) is gain * tanh(x). It is decomposed into existing ops, so it runs on every device.
ocellus::Ports scaled_tanh(const ocellus::OnnxNode& node) {
  const ocellus::Port tanh = ocellus::onnx_op("Tanh", {node.input(0)}).front();
  return {tanh * node.attribute<float>("gain", 1)};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw ocellus::Error("usage: onnx_converter PIPELINE.yaml");
  ocellus::register_onnx_converter("com.example.ScaledTanh", scaled_tanh);
  ocellus::Pipeline(argv[1]).wait();
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
