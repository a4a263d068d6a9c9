// Finds the model in a folder that an exporter wrote, and the settings files that belong to a model.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "models/support/yaml.hpp"

namespace OCELLUS_PRIVATE ocellus {

struct FolderModel {
  std::filesystem::path file;
  /// The file's name without its extension, or the folder's name if the file is only called "model".
  std::string name;
};

/// Returns `path` itself, or if that is a folder, its model. Fails if the folder has none, or has several
/// with none of them the plain export.
FolderModel model_at(const std::filesystem::path& path);

/// Loads the file `name` from the model's folder, or from the one above if that is called onnx or openvino.
std::optional<Yaml> load_neighbour(const std::filesystem::path& model_file, const std::string& name);

}  // namespace ocellus
