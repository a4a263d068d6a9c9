// Converts a model to one that takes a batch of samples and their state as inputs, and returns the next state
// as outputs. The server can then batch samples of many streams, and keep a separate state for each.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::serving {

/// An output that is fed back to an input at the next inference. The input starts as zeros, with 1 for each
/// dynamic dimension.
struct Feedback {
  std::string input;
  std::string output;
  std::int64_t batch_axis = 0;
};

/// Which inputs and outputs of a BatchableModel carry state, and its batch size. Input 0 takes the samples.
struct BatchPorts {
  struct StatePort {
    std::size_t input = 0;
    std::size_t output = 0;
    std::size_t batch_axis = 0;
  };

  /// One entry for each Feedback, then one for each variable (a ReadValue and Assign pair).
  std::vector<StatePort> state;
  /// The initial value of each Feedback's input.
  std::vector<Tensor> zeros;
  /// A model that computes the variables' initial values from a sample and the fed-back inputs, if there are
  /// variables.
  std::optional<Model> initial;
  /// How many outputs the original model has.
  std::size_t outputs = 0;
  /// The most samples that one inference may take.
  int max_batch = 1;
  /// The model takes exactly max_batch samples, so a smaller batch is padded.
  bool fixed_batch = false;
};

struct BatchableModel {
  Model model;
  BatchPorts ports;
};

/// Turns all state into inputs and outputs and, if the model's shapes allow it, makes the batch dimension
/// dynamic, for batches of up to `batch_size`. With 0, only models that benefit on a CPU are batched.
BatchableModel make_batchable(const Model& model, const std::vector<Feedback>& feedback, int batch_size);

}  // namespace ocellus::serving
