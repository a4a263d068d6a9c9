// Turns the model name or path that a user gave into a model, its preprocessing settings and its decoder.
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

/// The runtime info key that marks a model with preprocessing built into its graph. For such a model, the
/// colour order, mean and scale from its metadata or its model family no longer apply.
inline constexpr const char* builtin_preprocessing_key = "ocellus/embedded_preprocessing";

/// One part of a resolved model, or the error message that says why it could not be resolved.
template <class T>
struct Resolved {
  std::shared_ptr<const T> value;
  std::string problem;

  explicit operator bool() const { return value != nullptr; }
  /// Returns the value, or throws `problem` as an Error.
  const T& get() const {
    if (!value) throw Error(problem);
    return *value;
  }
};

/// A model with its settings. Each part can fail on its own, and callers get() only the parts that they need,
/// so a model with no decoder can still be run or inspected.
struct ResolvedModel {
  /// The name used in results and messages: the zoo name, or the file name without its extension.
  std::string name;
  /// The model file. It is empty for a built-in model.
  std::filesystem::path file;
  /// A cache key. Requests that resolve to the same `model` and `state` have the same identity, so they can
  /// share a compiled model.
  std::string identity;
  /// Once `image` or `audio` is resolved, input 0 takes that data and any other inputs belong to `state`: the
  /// file's remaining inputs have become constants. The outputs are unchanged. The model may also keep state
  /// of its own, in ReadValue and Assign ops.
  Model model;
  /// Recurrent state: the outputs that are fed back to inputs on the next inference.
  std::vector<StatePair> state;
  /// Whether the model is meant for `audio` rather than `image`.
  bool takes_audio = false;
  Resolved<ImageInput> image;
  Resolved<AudioInput> audio;
  Resolved<Decoder> decoder;
  /// True if the decoder is an application's, whose use of thresholds and labels is not known.
  bool has_registered_decoder = false;
  /// If settings are missing, a card with a line for each. The parts' problems end with it.
  std::string card_to_fill_in;
  /// Each setting that was used, with its value and where it came from.
  std::vector<SettingOrigin> settings;
};

/// Reads the model and takes each setting from the first of these that has it: the overrides and the labels
/// file, the card, the model-proc file, the model's metadata or the settings files beside it, and the shapes
/// and names of its inputs and outputs. It never downloads anything.
ResolvedModel resolve_model(const ModelRequest& request);

}  // namespace ocellus
