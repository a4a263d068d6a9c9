#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::serving {

/// An output that is fed to an input at the next step. It starts as zeros, and a free size as 1.
struct Feedback {
  std::string input;
  std::string output;
  std::int64_t batch_axis = 0;
};

/// How samples and their state go in and out of a model with no variables. Input 0 takes the samples.
struct StepPorts {
  struct StatePort {
    std::size_t input = 0;
    std::size_t output = 0;
    std::size_t batch_axis = 0;
  };

  /// The feedback pairs, then the variables.
  std::vector<StatePort> state;
  /// The first values of the pairs.
  std::vector<Tensor> zeros;
  /// Takes a sample and the pairs; gives the first values of the variables, if there are any.
  std::optional<Model> initial;
  /// How many outputs the original model has.
  std::size_t outputs = 0;
  /// The most samples that one inference may take.
  int max_batch = 1;
  /// The model takes exactly max_batch samples, so a smaller batch is padded.
  bool fixed_batch = false;
};

struct StepModel {
  Model model;
  StepPorts ports;
};

/// Makes all state explicit and, if the model's shapes allow it, frees the batch size up to `batch_size`.
/// With 0, only models that gain by it on a CPU are batched.
StepModel make_step_model(const Model& model, const std::vector<Feedback>& feedback, int batch_size);

}  // namespace ocellus::serving
