// Finds the step that suits a model, for those who name a model and write no pipeline file.
#pragma once

#include <functional>
#include <map>

#include "elements/inference/loaded_model.hpp"
#include "models/support/yaml.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

struct ModelStep {
  /// "detect", "classify" or "audio".
  std::string kind;
  /// It has been read, but not compiled.
  std::shared_ptr<const LoadedModel> model;
};

/// `settings` are the step's, with `model` among them. `prepare_model` may download that before it is read.
ModelStep read_model_step(const std::map<std::string, Yaml>& settings,
                          const std::function<void(const std::string& model)>& prepare_model = {});

}  // namespace pipeline
}  // namespace ocellus
