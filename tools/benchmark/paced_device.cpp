// A simulated device with a fixed latency, built as a device library. It returns the reference
// implementation's results. Its file name sets the latency: libocellus-device-20ms.so is the device 20MS,
// which takes 20 ms, and libocellus-device-20ms7.so is 20MS7, which also fails after seven inferences.
// libocellus-device-wrong.so is WRONG, whose f32 outputs are a tenth too small.
#include <dlfcn.h>

#include <cstdio>
#include <limits>
#include <thread>

#include "ocellus/device.hpp"
#include "ocellus/runtime/error.hpp"

namespace ocellus {
namespace {

struct Timing {
  int milliseconds = 0;
  int max_runs = std::numeric_limits<int>::max();
  float gain = 1;
};

class PacedEngine final : public Engine {
 public:
  PacedEngine(Model model, Timing timing) : model_(std::move(model)), timing_(timing) {}

  void run(Tensors inputs, Tensors outputs, const RunOptions& /*options*/) const override {
    if (runs_++ >= timing_.max_runs) throw Error("simulated device failure");
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(timing_.milliseconds);
    evaluate(model_, inputs, outputs);
    for (const Tensor& output : outputs) {
      if (timing_.gain == 1 || output.type() != ElementType::f32) continue;
      for (float& value : output.values<float>()) value *= timing_.gain;
    }
    std::this_thread::sleep_until(end);
  }

 private:
  Model model_;
  Timing timing_;
  mutable std::atomic<std::int64_t> runs_ = 0;
};

class PacedDevice final : public Device {
 public:
  explicit PacedDevice(Timing timing) : timing_(timing) {}

  std::string description() const override { return "Takes " + std::to_string(timing_.milliseconds) + " ms"; }
  Capacity capacity(int /*threads*/) const override { return {.offloads = true}; }
  std::shared_ptr<const Engine> make_engine(const Model& model, int /*threads*/) const override {
    return std::make_shared<PacedEngine>(model, timing_);
  }

 private:
  Timing timing_;
};

std::shared_ptr<const Device> make_paced_device() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&make_paced_device), &self);
  const std::string file = self.dli_fname;
  Timing timing;
  std::sscanf(file.substr(file.rfind('-') + 1).c_str(), "%dms%d", &timing.milliseconds, &timing.max_runs);
  if (file.ends_with("-wrong.so")) timing.gain = 0.9F;
  return std::make_shared<PacedDevice>(timing);
}

}  // namespace
}  // namespace ocellus

const ocellus::DeviceLibrary ocellus_device_library{.make = ocellus::make_paced_device};
