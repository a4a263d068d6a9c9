// Core reads and compiles models, and finds devices by name. It is here because it uses the built-in devices.
#include "ocellus/runtime/core.hpp"

#include <algorithm>

#include "ocellus/runtime/ir.hpp"
#include "ocellus/runtime/onnx.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"
#include "runtime/core/process_table.hpp"
#include "runtime/devices/combined/combined.hpp"
#include "runtime/devices/cpu/cpu_device.hpp"
#include "runtime/devices/library.hpp"
#include "runtime/devices/opencl/discovery.hpp"
#include "runtime/execution/state.hpp"

namespace ocellus {
namespace {

using combined::Members;

class ReferenceDevice final : public Device {
 public:
  std::string description() const override { return "The plain maths that the others are tested against"; }
};

/// The OpenCL GPUs with their device names: GPU, GPU.1, GPU.2 and so on.
Members named_gpus() {
  Members named;
  for (const auto& gpu : opencl::gpus())
    named.push_back({named.empty() ? "GPU" : message("GPU.{}", named.size()), gpu});
  return named;
}

std::shared_ptr<const Device> find_gpu(std::string_view name) {
  const Members gpus = named_gpus();
  if (gpus.empty()) fail("there is no device '{}': {}", name, opencl::why_no_gpu());
  const auto found = std::ranges::find(gpus, name == "GPU.0" ? "GPU" : name, &combined::Member::name);
  return found != gpus.end() ? found->device : nullptr;
}

/// Looks up the devices listed in a name such as MULTI:GPU,CPU. `kind` is the part before the colon.
Members members_of(const Core& core, std::string_view name, std::string_view kind) {
  Members members;
  for (std::size_t start = kind.size() + 1; start <= name.size();) {
    const std::size_t end = std::min(name.find(',', start), name.size());
    std::string member(name.substr(start, end - start));
    std::erase(member, ' ');
    check(!member.empty() && member.find(':') == std::string::npos && member != "AUTO",
          "'{}' should list single devices, as in {}:GPU,CPU", name, kind);
    check(std::ranges::count(members, member, &combined::Member::name) == 0, "'{}' lists {} twice", name,
          member);
    members.push_back({member, core.device(member)});
    start = end + 1;
  }
  check(!members.empty(), "{} needs a list of devices, as in {}:GPU,CPU", kind, kind);
  return members;
}

bool is_combination(std::string_view kind) { return kind == "AUTO" || kind == "MULTI" || kind == "HETERO"; }

std::shared_ptr<const Device> combine(const Core& core, std::string_view name, std::string_view kind) {
  Members members = name == "AUTO" ? named_gpus() : members_of(core, name, kind);
  if (name == "AUTO") members.push_back({"CPU", core.device("CPU")});
  if (members.size() == 1) return members.front().device;
  return (kind == "AUTO"    ? combined::make_auto
          : kind == "MULTI" ? combined::make_multi
                            : combined::make_hetero)(std::move(members));
}

using Devices = std::map<std::string, std::shared_ptr<const Device>, std::less<>>;

void add_device(Devices& devices, std::string name, std::shared_ptr<const Device> device) {
  check(device != nullptr, "device '{}' is null", name);
  check(!name.empty() && name.find_first_of(":, ") == std::string::npos,
        "a device cannot be called '{}': a name is not empty, and has no colon, comma or space", name);
  check(!is_combination(name) && !devices.contains(name), "there is already a device '{}'", name);
  devices.emplace(std::move(name), std::move(device));
}

ProcessTable<Devices>& process_devices() {
  return ProcessTable<Devices>::instance([] {
    return Devices{{"CPU", std::make_shared<cpu::CpuDevice>()},
                   {"REFERENCE", std::make_shared<ReferenceDevice>()}};
  });
}

}  // namespace

void register_device(std::string name, std::shared_ptr<const Device> device) {
  process_devices().with_lock(
      [&](Devices& devices) { add_device(devices, std::move(name), std::move(device)); });
}

Core::Core() : devices_(process_devices().copy()) {}

Model Core::read_model(const std::filesystem::path& path) {
  const ForkGuard guard;
  if (path.extension() == ".onnx") return read_onnx(path);
  if (path.extension() == ".xml") return read_ir(path);
  unsupported("{}: expected an .onnx file, or the .xml of OpenVINO IR", path.string());
}

CompiledModel Core::compile_model(const Model& model, std::string_view device,
                                  const CompileOptions& options) const {
  return {model, this->device(device), options};
}

std::vector<NodePlace> Core::query_model(const Model& model, std::string_view device) const {
  std::vector<NodePlace> places;
  for (auto& [node, name] :
       combined::place_nodes(lower_state(model).step, {std::string(device), this->device(device)}))
    places.push_back({node->name(), std::string(node->type_name()), std::move(name)});
  return places;
}

std::vector<std::string> Core::available_devices() const {
  const ForkGuard guard;
  std::set<std::string> names;
  for (const auto& entry : devices_) names.insert(entry.first);
  for (const combined::Member& gpu : named_gpus()) names.insert(gpu.name);
  for (const std::string& name : library_devices()) names.insert(name);
  return {names.begin(), names.end()};
}

// GPU drivers and device libraries are slow to load, so they are loaded only when a name requires them.
std::shared_ptr<const Device> Core::device(std::string_view name) const {
  const ForkGuard guard;
  if (const auto found = devices_.find(name); found != devices_.end()) return found->second;
  const std::string_view kind = name.substr(0, name.find(':'));
  if (is_combination(kind)) return combine(*this, name, kind);
  if (auto found = name == "GPU" || name.starts_with("GPU.") ? find_gpu(name) : load_library_device(name))
    return found;
  std::string known;
  for (const std::string& other : available_devices()) known += other + ", ";
  fail("there is no device '{}'; the devices are {}AUTO, and lists after MULTI: or HETERO:", name, known);
}

void Core::register_device(std::string name, std::shared_ptr<const Device> device) {
  add_device(devices_, std::move(name), std::move(device));
}

}  // namespace ocellus
