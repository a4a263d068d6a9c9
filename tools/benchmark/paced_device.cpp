// A device of a known speed, in a shared library. It gives the reference's results, but takes as long as its
// name says: a copy called libocellus-device-20ms.so is the device 20MS. As 20MS7, it breaks
// after seven inferences.
#include <dlfcn.h>

#include <cstdio>
#include <limits>
#include <thread>

#include "ocellus/device.hpp"
#include "ocellus/runtime/error.hpp"

namespace ocellus {
namespace {

struct Pace {
  int milliseconds = 0;
  int lifetime = std::numeric_limits<int>::max();
};

class PacedEngine final : public Engine {
 public:
  PacedEngine(Model model, Pace pace) : model_(std::move(model)), pace_(pace) {}

  void run(Tensors inputs, Tensors outputs, const RunOptions& /*options*/) const override {
    if (runs_++ >= pace_.lifetime) throw Error("it has broken");
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(pace_.milliseconds);
    evaluate(model_, inputs, outputs);
    std::this_thread::sleep_until(end);
  }

 private:
  Model model_;
  Pace pace_;
  mutable std::atomic<std::int64_t> runs_ = 0;
};

class PacedDevice final : public Device {
 public:
  explicit PacedDevice(Pace pace) : pace_(pace) {}

  std::string description() const override { return "Takes " + std::to_string(pace_.milliseconds) + " ms"; }
  Capacity capacity(int /*threads*/) const override { return {.offloads = true}; }
  std::shared_ptr<const Engine> make_engine(const Model& model, int /*threads*/) const override {
    return std::make_shared<PacedEngine>(model, pace_);
  }

 private:
  Pace pace_;
};

std::shared_ptr<const Device> make_paced_device() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&make_paced_device), &self);
  const std::string file = self.dli_fname;
  Pace pace;
  std::sscanf(file.substr(file.rfind('-') + 1).c_str(), "%dms%d", &pace.milliseconds, &pace.lifetime);
  return std::make_shared<PacedDevice>(pace);
}

}  // namespace
}  // namespace ocellus

const ocellus::DeviceLibrary ocellus_device_library{.make = ocellus::make_paced_device};
