// Finds and loads the Ocellus GStreamer plugin, for applications that use the library.
#pragma once

#include "ocellus/pipeline.hpp"

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Returns the folder of the plugin that start_gstreamer() loaded.
std::filesystem::path plugin_folder();

}  // namespace ocellus
