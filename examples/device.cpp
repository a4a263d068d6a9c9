// Registers a device with one kernel of its own, and runs a pipeline whose steps may say `device: TOY`.
//
//   device PIPELINE.yaml
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <ocellus/device.hpp>
#include <ocellus/pipeline.hpp>

namespace {

std::atomic<int> relus_run = 0;

class ReluKernel : public ocellus::Kernel {
 public:
  explicit ReluKernel(std::size_t count) : count_(count) { traits_.name = "toy relu"; }

  void run(const ocellus::KernelArgs& args) const override {
    const float* input = args.inputs[0].as<float>();
    std::transform(input, input + count_, args.outputs[0].as<float>(),
                   [](float value) { return std::max(value, 0.0F); });
    ++relus_run;
  }

 private:
  std::size_t count_;
};

/// Nodes for which this device has no kernel use the reference implementation.
class ToyDevice : public ocellus::Device {
 public:
  std::unique_ptr<ocellus::Kernel> make_kernel(const ocellus::Node& node,
                                               ocellus::WeightCache& /*weights*/) const override {
    if (node.type_name() != "Relu" || node.output_info().type != ocellus::ElementType::f32) return nullptr;
    return std::make_unique<ReluKernel>(ocellus::element_count(node.output_info().shape.to_shape()));
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw ocellus::Error("usage: device PIPELINE.yaml");
  ocellus::register_device("TOY", std::make_shared<ToyDevice>());
  ocellus::Pipeline(argv[1]).wait();
  std::fprintf(stderr, "TOY ran Relu %d times\n", relus_run.load());
} catch (const ocellus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
