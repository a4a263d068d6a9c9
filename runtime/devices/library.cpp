#include "runtime/devices/library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <sstream>

#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view library_prefix = "libocellus-device-";

std::vector<fs::path> library_folders() {
  std::vector<fs::path> folders;
  const char* const list = std::getenv("OCELLUS_DEVICE_PATH");
  std::istringstream entries(list != nullptr ? list : "");
  for (std::string entry; std::getline(entries, entry, ':');) folders.emplace_back(entry);
  if (Dl_info self{}; dladdr(&library_prefix, &self) != 0)
    folders.push_back(fs::path(self.dli_fname).parent_path() / "ocellus");
  return folders;
}

/// Maps device names to the libraries that exist. Listing the folders means that a name from a configuration
/// never becomes part of a path.
std::map<std::string, fs::path, std::less<>> library_files() {
  std::map<std::string, fs::path, std::less<>> files;
  for (const fs::path& folder : library_folders()) {
    std::error_code absent;
    for (const fs::path& file : fs::directory_iterator(folder, absent)) {
      std::string name = file.stem();
      if (file.extension() != ".so" || !name.starts_with(library_prefix)) continue;
      name.erase(0, library_prefix.size());
      std::ranges::transform(name, name.begin(), [](char c) {
        return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
      });
      files.try_emplace(name, file);
    }
  }
  return files;
}

const DeviceLibrary& open_library(const fs::path& file) {
  void* const handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("cannot load a device: {}", dlerror());
  const auto* library = static_cast<const DeviceLibrary*>(dlsym(handle, "ocellus_device_library"));
  check(library != nullptr, "{} does not export ocellus_device_library", file.string());
  check(library->version == DeviceLibrary::current_version,
        "{} was built for version {} of the device interface, but this is version {}; rebuild it",
        file.string(), library->version, DeviceLibrary::current_version);
  return *library;
}

bool is_family(const DeviceLibrary& library) {
  return library.members != nullptr && library.make_member != nullptr;
}

/// The names of a library's devices. One that cannot be loaded is listed, so that naming it gives the reason.
std::vector<std::string> names_in(const std::string& name, const fs::path& file) try {
  const DeviceLibrary& library = open_library(file);
  if (!is_family(library)) return {name};
  std::vector<std::string> names;
  for (const std::string& member : library.members()) names.push_back(message("{}.{}", name, member));
  return names;
} catch (const Error&) {
  return {name};
}

/// `member` is what follows the library's own name, with its dot.
std::shared_ptr<const Device> make_device(const fs::path& file, std::string_view name,
                                          std::string_view member) {
  note_threads();
  const DeviceLibrary& library = open_library(file);
  std::shared_ptr<const Device> device;
  if (is_family(library)) {
    check(member.size() > 1, "'{}' is a family of devices, so name one of them; `ocellus devices` lists them",
          name);
    device = with_context([&] { return message("there is no device '{}'", name); },
                          [&] { return library.make_member(std::string(member.substr(1))); });
  } else if (!member.empty()) {
    return nullptr;
  } else if (library.make != nullptr) {
    device = library.make();
  }
  check(device != nullptr, "{} gave no device", file.string());
  return device;
}

}  // namespace

std::vector<std::string> library_devices() {
  std::vector<std::string> names;
  for (const auto& [name, file] : library_files())
    std::ranges::move(names_in(name, file), std::back_inserter(names));
  return names;
}

std::shared_ptr<const Device> load_library_device(std::string_view name) {
  const auto files = library_files();
  const auto found = files.find(files.contains(name) ? name : name.substr(0, name.find('.')));
  if (found == files.end()) return nullptr;
  const std::string_view member = name.substr(found->first.size());
  // The mutex is recursive because a device may load other devices. The map is never destroyed, because the
  // libraries' static objects would be destroyed before it.
  static std::recursive_mutex mutex;
  static auto* const loaded = new std::map<std::pair<fs::path, std::string>, std::shared_ptr<const Device>>;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Device>& device = (*loaded)[{found->second, std::string(member)}];
  if (!device) device = make_device(found->second, name, member);
  return device;
}

}  // namespace ocellus
