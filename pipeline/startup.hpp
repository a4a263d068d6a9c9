#pragma once

#include <filesystem>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Starts GStreamer and loads the plugin that was built or installed with this library. Later calls do
/// nothing.
void start_gstreamer();
/// Where that plugin is.
std::filesystem::path plugin_folder();

}  // namespace pipeline
}  // namespace ocellus
