// The runtime's entry point.
#pragma once

#include <filesystem>

#include "ocellus/runtime/compiled_model.hpp"

namespace OCELLUS_API ocellus {

class Device;

struct NodePlace {  // A node's name and op type, and the device that would compute it.
  std::string node;
  std::string op;
  std::string device;
};

/// Reads models, and compiles them for a device that is chosen by name. docs/devices.md lists the names.
class Core {
 public:
  /// A new Core has the built-in devices, and those registered for the process so far.
  Core();

  /// Reads an .onnx file, or the .xml file of an OpenVINO IR model.
  static Model read_model(const std::filesystem::path& path);
  CompiledModel compile_model(const Model& model, std::string_view device = "CPU",
                              const CompileOptions& options = {}) const;
  /// Reports which device would compute each node. Constants, and nodes that depend only on constants, are
  /// omitted.
  std::vector<NodePlace> query_model(const Model& model, std::string_view device) const;

  std::vector<std::string> available_devices() const;
  std::shared_ptr<const Device> device(std::string_view name) const;
  /// Registers a device for this Core only.
  void register_device(std::string name, std::shared_ptr<const Device> device);

 private:
  std::map<std::string, std::shared_ptr<const Device>, std::less<>> devices_;
};

}  // namespace ocellus
