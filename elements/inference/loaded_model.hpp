#pragma once

#include "elements/inference/settings.hpp"
#include "models/resolve.hpp"
#include "runtime/serving/server.hpp"

namespace ocellus {

/// What elements need of a model. It has no graph, so the weights are held once, by the server.
struct LoadedModel {
  std::string name;
  std::string input_name;
  std::vector<std::string> output_names;
  bool has_state = false;
  Resolved<ImageInput> image;
  Resolved<AudioInput> audio;
  Resolved<Decoder> decoder;
  /// Null unless serving settings were given.
  std::shared_ptr<serving::Server> server;
};

/// Whether a frame that the model misses counts as not analysed. That an object was not described shows in
/// the object, and says nothing about the frame.
bool analyses_whole_frame(const LoadedModel& model, bool on_objects);

/// The parts of an element's settings that concern its model; null for those that it does not have.
struct ModelChoice {
  const ModelSettings& model;
  const InputSettings* input = nullptr;
  const DecoderSettings* decoder = nullptr;
  const ServingSettings* serving = nullptr;
  /// Throws if the element cannot use the model. It runs before the model is compiled.
  void (*expect)(const LoadedModel& model) = nullptr;
};

/// Elements that make the same choice share the result, so a further stream reads and compiles nothing.
std::shared_ptr<const LoadedModel> load_model(const ModelChoice& choice);

}  // namespace ocellus
