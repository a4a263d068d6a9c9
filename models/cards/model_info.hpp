// The `model_info` section of an IR file's rt_info, or the same keys in ONNX metadata. Intel's model_api
// defines it, and Geti, Ultralytics and DL Streamer's scripts write it.
#pragma once

#include <optional>
#include <string_view>

#include "models/cards/settings.hpp"

namespace ocellus {

class ModelInfo {
 public:
  explicit ModelInfo(const Model& model);

  const Model& model() const { return *model_; }
  /// An empty value counts as none.
  std::optional<Yaml> find(std::string_view key) const;
  /// Splits a value into a list, at any of the `separators`.
  std::optional<Yaml> list(std::string_view key, std::string_view separators) const;
  bool flag(std::string_view key) const;

  /// The `model_type` in lower case and without punctuation, or an empty string.
  const std::string& type() const { return type_; }
  /// Geti feeds its models RGB, where model_api assumes OpenCV's BGR.
  bool is_from_geti() const { return find("getitune_version") || find("otx_version"); }
  /// DL Streamer's scripts write the name of one of its converters as the type.
  bool is_for_dl_streamer() const;
  /// Whether the type is one of those that mean a head of Ultralytics' YOLO.
  bool is_ultralytics() const;
  /// Whether the graph resizes and normalises its input by itself.
  bool is_embedded() const { return flag("embedded_processing"); }

 private:
  const Model* model_;
  std::string type_;
};

/// `decoder_type` is the one that read_model_info_decoder() chose, or empty.
void read_model_info_input(const ModelInfo& info, std::string_view decoder_type, SettingsLayer& layer);
void read_model_info_decoder(const ModelInfo& info, Settings& decoder);

}  // namespace ocellus
