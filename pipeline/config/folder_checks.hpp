// Checks a folder's files without holding a Source for each.
#pragma once

#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace ocellus::pipeline {

/// The sources, with each folder replaced by its first two files. Two are enough to show a mistake that all
/// its files have in common, such as an output that they would all write.
std::vector<Source> with_sample_files(const std::vector<Source>& sources);
/// Records an error if two sources would have the same name, or an output would overwrite a source's file.
void check_folder_files(const std::vector<Source>& sources, Reader& reader);

}  // namespace ocellus::pipeline
