#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// A model whose variables have become explicit tensors, so that whoever owns the state can keep and batch
/// it.
struct StatelessModel {
  /// Takes the model's inputs and then the variables; gives its outputs and then the variables' next values.
  Model step;
  /// Takes the model's inputs; gives the variables' first values.
  Model initial;
  std::vector<std::string> variables;
};

StatelessModel lower_state(const Model& model);

}  // namespace ocellus
