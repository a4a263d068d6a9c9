// The `state` key: the folder for what has to outlast the process.
#pragma once

#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace ocellus::pipeline {

/// Gives the state folder to each of the source's steps and writers that keeps state. `value` is null if the
/// pipeline file has no `state` key.
void assign_state_folder(Source& source, const Yaml* value, const std::filesystem::path& pipeline_file,
                         const std::filesystem::path& output_folder);
/// A recording's JSON files have no backlog. It must not take over a camera's either, as it may replace them.
void withhold_state_from_recording(Source& source);

}  // namespace ocellus::pipeline
