#pragma once

#include "runtime/graph/model.hpp"

namespace ocellus {

/// Anything that edits a model in place, such as LowLatency2{} or a lambda.
using Pass = std::function<void(Model&)>;
using PassOptions = std::map<std::string, std::string, std::less<>>;

/// Runs passes in the order that they were added, and validates the model after each.
class PassManager {
 public:
  PassManager& add(Pass pass);
  /// ConstantFolding, CompressToF16, LowLatency2 (use_const_initializer: true or false) or MakeStateful (each
  /// option is an input's name, and its value the output's).
  PassManager& add(std::string_view name, const PassOptions& options = {});
  void run(Model& model) const;

 private:
  std::vector<Pass> passes_;
};

}  // namespace ocellus
