// A request for a model, and the record of where each of its settings came from.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct ModelRequest {
  /// A zoo name, a card, or an .onnx or .xml file.
  std::string model;
  std::filesystem::path model_proc;
  std::filesystem::path labels_file;
  /// Card keys and their values as a card would spell them: {"input.color", "BGR"}, {"input.mean", "[1, 2,
  /// 3]"},
  /// {"decoder.type", "yolox"}. A list may leave out its brackets.
  std::map<std::string, std::string> overrides;

  auto operator<=>(const ModelRequest&) const = default;
};

/// A setting in force, and what gave it: a property, a file and line, the model itself, or a default.
struct SettingOrigin {
  std::string key;
  std::string value;
  std::string origin;
};

}  // namespace ocellus
