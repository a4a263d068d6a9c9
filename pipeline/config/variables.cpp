#include "pipeline/config/variables.hpp"

#include <cstdlib>
#include <utility>

namespace ocellus::pipeline {
namespace {

thread_local const Variables* scoped_variables = nullptr;

}  // namespace

VariableScope::VariableScope(const Variables* variables)
    : outer_(std::exchange(scoped_variables, variables)) {}

VariableScope::~VariableScope() { scoped_variables = outer_; }

const char* find_variable(const std::string& name) {
  if (scoped_variables == nullptr) return std::getenv(name.c_str());
  const auto found = scoped_variables->find(name);
  return found != scoped_variables->end() ? found->second.c_str() : nullptr;
}

}  // namespace ocellus::pipeline
