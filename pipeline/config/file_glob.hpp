#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ocellus::pipeline {

struct Recording {
  /// Its path below the folder, with - for /, and without its extension unless that tells it from another.
  std::string name;
  std::filesystem::path path;
};

/// The files of a folder or a glob, relative to `base`, in the order of their names. It is an error if there
/// are none. Empty for an address that is neither.
std::vector<Recording> find_recordings(const std::filesystem::path& base, const std::string& address,
                                       bool is_audio);

}  // namespace ocellus::pipeline
