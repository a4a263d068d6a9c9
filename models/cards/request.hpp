// A request for a model, and the record of where each of its settings came from.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct ModelRequest {
  /// The name of a model in the built-in zoo, a model card (a YAML file), an .onnx or .xml file, or an
  /// export's folder.
  std::string model;
  /// A DL Streamer model-proc file, or empty.
  std::filesystem::path model_proc;
  std::filesystem::path labels_file;
  /// Card keys with their values in YAML, such as {"input.color", "BGR"}, {"input.mean", "[1, 2, 3]"} or
  /// {"decoder.type", "yolox"}. A list may leave out its brackets.
  std::map<std::string, std::string> overrides;

  auto operator<=>(const ModelRequest&) const = default;
};

/// A setting that was used, and where it came from: a property, a file and line, the model, or a default.
struct SettingOrigin {
  std::string key;
  std::string value;
  std::string origin;
};

}  // namespace ocellus
