// Loads and compiles the model that an element's settings name, and shares it between elements.
#pragma once

#include "elements/inference/settings.hpp"
#include "models/resolve.hpp"
#include "runtime/serving/server.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The parts of a model that elements use. It omits the graph, so that only `server` holds the weights.
struct LoadedModel {
  std::string name;
  /// The model file's canonical path, or empty for a built-in model.
  std::filesystem::path file;
  std::string input_name;
  std::vector<std::string> output_names;
  bool has_state = false;
  Resolved<ImageInput> image;
  Resolved<AudioInput> audio;
  Resolved<Decoder> decoder;
  /// The keys of the model card (the YAML that describes the model) that were read, with their values.
  std::vector<SettingOrigin> settings;
  /// True if the decoder is not built in, but was registered by the application.
  bool has_registered_decoder = false;
  /// Queues, batches and runs the model's inferences, in this process. Null unless ServingSettings were
  /// given.
  std::shared_ptr<serving::Server> server;
};

/// Whether a frame that this model skips must be marked as not analysed. That is false for a model that
/// classifies objects: skipping it leaves them without attributes, but the frame's detections are still
/// valid.
bool analyses_whole_frame(const LoadedModel& model, bool on_objects);

/// The groups of an element's settings that affect its model. A group that the element lacks is null.
struct ModelOptions {
  const ModelSettings& model;
  const InputSettings* input = nullptr;
  const DecoderSettings* decoder = nullptr;
  const ServingSettings* serving = nullptr;
  /// Throws if the element cannot use the model. It runs before the model is compiled.
  void (*validate)(const LoadedModel& model) = nullptr;
};

/// Elements with equal options share one LoadedModel, so an additional stream reads and compiles nothing.
std::shared_ptr<const LoadedModel> load_model(const ModelOptions& options);

}  // namespace ocellus
