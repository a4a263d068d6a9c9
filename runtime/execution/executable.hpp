#pragma once

#include "runtime/execution/compiled_model.hpp"
#include "runtime/execution/program.hpp"

namespace ocellus {

/// What a compiled model and its requests share.
struct Executable {
  Ports inputs;
  Ports outputs;
  /// The variables' ids, and ports with their types and shapes.
  std::vector<std::string> variables;
  Ports variable_ports;
  /// As in StatelessModel.
  std::unique_ptr<Program> step;
  std::unique_ptr<Program> initial;
  int threads = 1;
  bool profile = false;
};

}  // namespace ocellus
