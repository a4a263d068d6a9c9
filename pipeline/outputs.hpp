#pragma once

#include "pipeline/config.hpp"
#include "pipeline/reader.hpp"

namespace ocellus::pipeline {

/// With no list, the one output is JSON on the standard output. `steps` are those that come before them all.
std::vector<Output> read_outputs(const Yaml* list, const std::vector<Step>& steps, Reader& reader);
/// Notes each output that would overwrite an input or another output, or that cannot be written.
void check_outputs(const Config& config, Reader& reader);

}  // namespace ocellus::pipeline
