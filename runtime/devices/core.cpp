// Core is defined here, below the devices that it starts with.
#include "runtime/execution/core.hpp"

#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/cpu_device.hpp"
#include "runtime/formats/ir/reader.hpp"
#include "runtime/formats/onnx/reader.hpp"

namespace ocellus {

Core::Core() {
  register_device("CPU", std::make_shared<cpu::CpuDevice>());
  register_device("REFERENCE", std::make_shared<Device>());
}

Model Core::read_model(const std::filesystem::path& path) {
  if (path.extension() == ".onnx") return read_onnx(path);
  if (path.extension() == ".xml") return read_ir(path);
  unsupported("{}: expected an .onnx file, or the .xml of OpenVINO IR", path.string());
}

CompiledModel Core::compile_model(const Model& model, std::string_view device,
                                  const CompileOptions& options) const {
  return {model, this->device(device), options};
}

std::vector<std::string> Core::available_devices() const {
  std::vector<std::string> names;
  for (const auto& entry : devices_) names.push_back(entry.first);
  return names;
}

std::shared_ptr<const Device> Core::device(std::string_view name) const {
  if (const auto found = devices_.find(name); found != devices_.end()) return found->second;
  std::string known;
  for (const auto& entry : devices_) known += message("{}{}", known.empty() ? "" : ", ", entry.first);
  fail("there is no device '{}'; the devices are {}", name, known);
}

void Core::register_device(std::string name, std::shared_ptr<const Device> device) {
  check(device != nullptr, "device '{}' is null", name);
  check(!devices_.contains(name), "there is already a device '{}'", name);
  devices_.emplace(std::move(name), std::move(device));
}

}  // namespace ocellus
