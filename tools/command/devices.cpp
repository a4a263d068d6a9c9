// `ocellus devices`: lists the available devices, or the device that each node of a model is assigned to.
#include "ocellus/device.hpp"
#include "ocellus/runtime/core.hpp"
#include "tools/command/command.hpp"
#include "tools/command/model_argument.hpp"

namespace ocellus::command {
namespace {

struct DevicesOptions {
  std::string model;
  std::string device = "HETERO:GPU,CPU";
};

/// A device whose library fails to load is still listed, with the error as its description.
std::string description_of(const Core& core, const std::string& name) try {
  return core.device(name)->description();
} catch (const Error& error) {
  return message("unusable: {}", error.what());
}

void list_devices(const Core& core) {
  for (const std::string& name : core.available_devices())
    fmt::print("{:<12} {}\n", name, description_of(core, name));
  try {
    core.device("GPU");
  } catch (const Error& error) {
    fmt::print(stderr, "ocellus: {}\n", error.what());
  }
}

void list_node_devices(const Core& core, const DevicesOptions& options) {
  for (const NodePlace& place : core.query_model(load_model(options.model), options.device))
    fmt::print("{:<12} {:<22} {}\n", place.device, place.op, place.node);
}

}  // namespace

Command devices_command() {
  const auto options = std::make_shared<DevicesOptions>();
  return {.name = "devices",
          .summary = "List the devices that can run models",
          .arguments = {{"--model", &options->model, "MODEL",
                         "List the device assigned to each node of this model instead"},
                        device_argument(options->device)},
          .run = [options] {
            options->model.empty() ? list_devices(Core()) : list_node_devices(Core(), *options);
            return success;
          }};
}

}  // namespace ocellus::command
