// Turns a MODEL argument and its options into the steps that a pipeline file would list, so that the commands
// that need no such file still run the same elements with the same checks.
#pragma once

#include "elements/inference/loaded_model.hpp"
#include "pipeline/config/config.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {

struct StepOptions {
  std::string device;
  std::string precision;
  std::string threshold;
  std::string model_proc;
  std::string labels_file;
  /// KEY=VALUE for the model's step, or track.KEY=VALUE for the tracker.
  std::vector<std::string> settings;

  void add_arguments(std::vector<Argument>& arguments);
};

class ModelSteps {
 public:
  /// Downloads the model if need be, and reads it. It is not compiled yet.
  ModelSteps(const std::string& model, const StepOptions& options);

  const LoadedModel& model() const { return *model_; }
  bool finds_objects() const { return kind_ == "detect"; }
  /// The confidence threshold that a detector's step has.
  double threshold() const;
  bool has_tracker_settings() const { return !tracker_.empty(); }

  /// Sets a property of the model's step, or replaces it. Errors about it name `option`.
  void set(const std::string& key, const std::string& value, const std::string& option);

  /// Compiles the model, and returns a configuration whose one source is to be given an address. Unless
  /// `video` is empty, that source has a `video` output of this path.
  pipeline::Config configure(bool tracks, const std::filesystem::path& video = {}) const;

 private:
  using Properties = std::map<std::string, Yaml>;

  void read_model();

  std::string argument_;
  std::string kind_;
  Properties step_;
  Properties tracker_;
  std::shared_ptr<const LoadedModel> model_;
};

}  // namespace ocellus::command
