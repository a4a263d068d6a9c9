#pragma once

#include "ocellus/runtime/compiled_model.hpp"
#include "runtime/execution/engine.hpp"

namespace ocellus {

/// The immutable data that a CompiledModel shares with its requests.
struct Executable {
  Ports inputs;
  Ports outputs;
  /// The ids of the variables (the model's state), and ports with their types and shapes.
  std::vector<std::string> variables;
  Ports variable_ports;
  /// The compiled forms of StatelessModel::step and StatelessModel::initial.
  std::shared_ptr<const Engine> step;
  std::shared_ptr<const Engine> initial;
  Capacity capacity;
  int threads = 1;
  bool profile = false;
};

}  // namespace ocellus
