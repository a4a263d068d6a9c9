#pragma once

namespace ocellus::pipeline {

/// Starts GStreamer and loads the plugin that was built or installed with this library. Later calls do
/// nothing.
void start_gstreamer();

}  // namespace ocellus::pipeline
