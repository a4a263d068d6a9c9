// The `state` key: the folder for data that has to outlast the process, such as undelivered messages.
#pragma once

#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace ocellus::pipeline {

/// Gives the state folder to each of the source's steps and writers that keeps state. `value` is null if the
/// pipeline file has no `state` key.
void assign_state_folder(Source& source, const Yaml* value, const std::filesystem::path& pipeline_file,
                         const std::filesystem::path& output_folder);
/// If the source is a file, removes the state folder from the steps that count, and from those that write
/// JSON files. They keep no backlog of unwritten lines, and must not take over a camera's, as they may
/// replace their files.
void withhold_state_from_recording(Source& source);
/// Sets `keeps_state` and `state_folder` from the steps, which may have folders of their own.
void note_state_of_steps(Source& source);
/// Names the saved state of each step after its source. Steps that would share a zone's or a rule's saved
/// state get a number too.
void assign_state_keys(std::vector<Source>& sources);

}  // namespace ocellus::pipeline
