// Expands a source's address that is a folder or a glob into a list of files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ocellus::pipeline {

struct MatchedFile {
  /// The path below the folder, with - for /. The extension is dropped, unless two names would then be equal.
  std::string name;
  std::filesystem::path path;
};

/// Lists the files of a folder or a glob, sorted by name. `address` is relative to `base`. Throws an Error if
/// no file matches. Returns an empty list if the address is neither a folder nor a glob.
std::vector<MatchedFile> expand_folder_or_glob(const std::filesystem::path& base, const std::string& address,
                                               bool is_audio);

}  // namespace ocellus::pipeline
