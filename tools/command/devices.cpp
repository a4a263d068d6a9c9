#include "runtime/execution/core.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {

Command devices_command() {
  return {.name = "devices", .summary = "List the devices that can run models", .run = [] {
            for (const std::string& name : Core().available_devices()) fmt::print("{}\n", name);
            return success;
          }};
}

}  // namespace ocellus::command
