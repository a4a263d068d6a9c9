#include "elements/base/plugin_loader.hpp"

#include <dlfcn.h>
#include <gst/gst.h>

#include <mutex>

#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {
namespace {

std::filesystem::path library_folder() {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&library_folder), &info);
  return std::filesystem::weakly_canonical(info.dli_fname).parent_path();
}

void load_plugin() {
  // The plugin's folder in an installation, and in a build folder.
  for (const char* folder : {"gstreamer-1.0", "elements"}) {
    const std::filesystem::path file = library_folder() / folder / "libgstocellus.so";
    if (!std::filesystem::exists(file)) continue;
    g_autoptr(GError) error = nullptr;
    GstPlugin* plugin = gst_plugin_load_file(file.c_str(), &error);
    if (plugin == nullptr) fail("cannot load {}: {}", file.string(), error->message);
    gst_object_unref(plugin);
    return;
  }
  GstPlugin* plugin = gst_plugin_load_by_name("ocellus");
  check(plugin != nullptr, "cannot find libgstocellus.so beside {} or on GST_PLUGIN_PATH",
        library_folder().string());
  gst_object_unref(plugin);
}

}  // namespace

void start_gstreamer() {
  const ForkGuard guard;
  static std::once_flag once;
  std::call_once(once, [] {
    g_autoptr(GError) error = nullptr;
    if (!gst_init_check(nullptr, nullptr, &error))
      fail("cannot start GStreamer: {}", error != nullptr ? error->message : "no reason was given");
    load_plugin();
  });
}

std::filesystem::path plugin_folder() {
  g_autoptr(GstPlugin) plugin = gst_registry_find_plugin(gst_registry_get(), "ocellus");
  return std::filesystem::absolute(gst_plugin_get_filename(plugin)).parent_path();
}

}  // namespace ocellus
