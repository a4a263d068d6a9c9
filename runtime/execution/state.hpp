// Turns a model's variables (its state) into ordinary inputs and outputs.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// A model whose variables have become explicit tensors, so that the caller can store and batch the state.
struct StatelessModel {
  /// Computes one inference. Its inputs are the model's inputs, then the variables. Its outputs are the
  /// model's outputs, then the variables' next values.
  Model step;
  /// Computes the variables' initial values from the model's inputs.
  Model initial;
  std::vector<std::string> variables;
};

StatelessModel lower_state(const Model& model);

}  // namespace ocellus
