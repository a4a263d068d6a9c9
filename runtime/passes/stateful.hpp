// Passes that give a model variables, so that it can run on a stream one step at a time.
#pragma once

#include "runtime/graph/model.hpp"

namespace ocellus {

/// Makes variables of the states of forward recurrent layers, and of the back edges of each TensorIterator or
/// Loop that runs once or runs along a sliced input. One that runs once is then replaced with its body.
struct LowLatency2 {
  /// Start from zeros, rather than from what the model gave as the first state.
  bool use_const_initializer = false;

  void operator()(Model& model) const;
};

/// Replaces each input and the output that feeds it with a variable, named after the input, that starts as
/// zeros.
struct MakeStateful {
  /// The tensor names of an input and an output.
  std::vector<std::pair<std::string, std::string>> pairs;

  void operator()(Model& model) const;
};

}  // namespace ocellus
