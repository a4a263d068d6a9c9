// Expands a source's address that is a folder or a glob into a list of files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "pipeline/config/file_list.hpp"

namespace ocellus::pipeline {

/// Lists the files of a folder or a glob. `address` is relative to `base`. Throws an Error if no file
/// matches. Returns nothing if the address is neither a folder nor a glob.
std::optional<FileList> expand_folder_or_glob(const std::filesystem::path& base, const std::string& address,
                                              bool is_audio);

}  // namespace ocellus::pipeline
