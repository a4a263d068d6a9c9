#pragma once

#include "ocellus/pipeline.hpp"

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Where the plugin is that start_gstreamer() has loaded.
std::filesystem::path plugin_folder();

}  // namespace ocellus
