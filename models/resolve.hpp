// From what a user calls a model to all that is needed to run it.
#pragma once

#include <filesystem>
#include <map>

#include "models/cards/model_input.hpp"
#include "models/cards/request.hpp"
#include "ocellus/decoder.hpp"
#include "ocellus/runtime/error.hpp"
#include "ocellus/runtime/model.hpp"
#include "runtime/core/image.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// In the runtime info of a model that has had steps put before its input, so that what its metadata or its
/// family says about pixel values no longer holds.
inline constexpr const char* embedded_preprocessing_note = "ocellus/embedded_preprocessing";

/// A part of a model's settings, or the message that says why there is none.
template <class T>
struct Resolved {
  std::shared_ptr<const T> value;
  std::string problem;

  explicit operator bool() const { return value != nullptr; }
  /// Throws the problem as an Error.
  const T& get() const {
    if (!value) throw Error(problem);
    return *value;
  }
};

/// Each user takes the parts that it needs, so a model with no decoder can still be run or inspected.
struct ResolvedModel {
  /// For results and messages: the zoo name, or the file's without its extension.
  std::string name;
  /// Empty for a built-in model.
  std::filesystem::path file;
  /// Equal for two requests when `model` and `state` are, so that they can share a compiled model.
  std::string identity;
  /// Once `image` or `audio` is known, input 0 takes that and any others belong to `state`: the file's
  /// remaining inputs have become constants. The outputs are the file's. It may have variables.
  Model model;
  std::vector<StatePair> state;
  /// Whether the model is meant for `audio` rather than `image`.
  bool takes_sound = false;
  Resolved<ImageInput> image;
  Resolved<AudioInput> audio;
  Resolved<Decoder> decoder;
  std::vector<SettingOrigin> settings;
};

/// Reads the model and settles each setting by the first of these that gives it: the overrides and the labels
/// file, the card, the model-proc file, the model's own metadata, what its ports show. It never downloads.
ResolvedModel resolve_model(const ModelRequest& request);

}  // namespace ocellus
