#pragma once

#include <filesystem>

#include "ocellus/runtime/compiled_model.hpp"

namespace OCELLUS_API ocellus {

class Device;

struct NodePlace {
  std::string node;
  std::string op;
  std::string device;
};

/// The runtime's front door: reads models and compiles them for a device by name. docs/devices.md has the
/// names.
class Core {
 public:
  /// With the built-in devices, and those that are registered for the process by now.
  Core();

  /// An .onnx file, or the .xml of OpenVINO IR.
  static Model read_model(const std::filesystem::path& path);
  CompiledModel compile_model(const Model& model, std::string_view device = "CPU",
                              const CompileOptions& options = {}) const;
  /// Which device would compute each node. Constants, and what follows from them alone, are left out.
  std::vector<NodePlace> query_model(const Model& model, std::string_view device) const;

  std::vector<std::string> available_devices() const;
  std::shared_ptr<const Device> device(std::string_view name) const;
  /// For this Core alone.
  void register_device(std::string name, std::shared_ptr<const Device> device);

 private:
  std::map<std::string, std::shared_ptr<const Device>, std::less<>> devices_;
};

}  // namespace ocellus
