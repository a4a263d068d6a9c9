// Where the ${NAME} variables of a pipeline file come from.
#pragma once

#include <map>
#include <string>

namespace ocellus::pipeline {

using Variables = std::map<std::string, std::string>;

/// While it exists, its thread takes variables from `variables` instead of the environment, which a process
/// with threads cannot change safely. Null stands for the environment.
class VariableScope {
 public:
  explicit VariableScope(const Variables* variables);
  ~VariableScope();
  VariableScope(const VariableScope&) = delete;
  VariableScope& operator=(const VariableScope&) = delete;

 private:
  const Variables* const outer_;
};

/// Returns null if the variable is not set.
const char* find_variable(const std::string& name);

}  // namespace ocellus::pipeline
