// A device of a known speed, in a shared library. It gives the reference's results, but takes as long as its
// name says: a copy called libocellus-device-20ms.so is the device 20MS.
#include <dlfcn.h>

#include <thread>

#include "runtime/devices/library.hpp"
#include "runtime/execution/engine.hpp"

namespace ocellus {
namespace {

class PacedEngine final : public Engine {
 public:
  PacedEngine(const Model& model, std::chrono::milliseconds pace)
      : reference_(compile_engine(model, std::make_shared<Device>(), 1)), pace_(pace) {}

  void run(Tensors inputs, Tensors outputs, const RunOptions& options) const override {
    const auto end = std::chrono::steady_clock::now() + pace_;
    reference_->run(inputs, outputs, options);
    std::this_thread::sleep_until(end);
  }

 private:
  std::shared_ptr<const Engine> reference_;
  std::chrono::milliseconds pace_;
};

class PacedDevice final : public Device {
 public:
  explicit PacedDevice(int milliseconds) : pace_(milliseconds) {}

  std::string description() const override { return "Takes " + std::to_string(pace_.count()) + " ms"; }
  Capacity capacity(int /*threads*/) const override { return {.offloads = true}; }
  std::shared_ptr<const Engine> make_engine(const Model& model, int /*threads*/) const override {
    return std::make_shared<PacedEngine>(model, pace_);
  }

 private:
  std::chrono::milliseconds pace_;
};

std::shared_ptr<const Device> make_paced_device() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&make_paced_device), &self);
  const std::string file = self.dli_fname;
  return std::make_shared<PacedDevice>(std::atoi(file.substr(file.rfind('-') + 1).c_str()));
}

}  // namespace
}  // namespace ocellus

const ocellus::DeviceLibrary ocellus_device_library{.make = ocellus::make_paced_device};
