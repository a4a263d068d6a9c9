#pragma once

#include "ocellus/runtime/compiled_model.hpp"
#include "runtime/execution/engine.hpp"

namespace ocellus {

/// What a compiled model and its requests share.
struct Executable {
  Ports inputs;
  Ports outputs;
  /// The variables' ids, and ports with their types and shapes.
  std::vector<std::string> variables;
  Ports variable_ports;
  /// As in StatelessModel.
  std::shared_ptr<const Engine> step;
  std::shared_ptr<const Engine> initial;
  Capacity capacity;
  int threads = 1;
  bool profile = false;
};

}  // namespace ocellus
