// The SOURCE arguments of `ocellus detect`, with a stream's name and a file to save for each.
#pragma once

#include "pipeline/config/config.hpp"

namespace ocellus::command {

struct DetectInput {
  std::string name;
  std::string uri;
  /// The `file` of its JSON lines.
  std::string file;
  bool is_remote = false;
  bool is_picture = false;
  /// Where its annotated copy goes, below the folder of --save, unless that name is taken.
  std::filesystem::path copy;
};

/// Expands folders and globs. Cameras come first, and then the files, in the order of the arguments.
std::vector<DetectInput> list_inputs(const std::vector<std::string>& arguments, bool is_audio);

/// Returns a path in `folder` for each input's copy. None of them exists, and no two are the same.
std::vector<std::filesystem::path> unused_paths(const std::vector<DetectInput>& inputs,
                                                const std::filesystem::path& folder);

}  // namespace ocellus::command
