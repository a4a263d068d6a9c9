// The options that change a model's shapes and types, which `convert` and `bench` share.
#pragma once

#include "runtime/prepost/builtin_processing.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {

struct ModelEdits {
  std::vector<std::string> shapes;
  std::vector<std::string> layouts;
  int batch = 0;
  std::string input_precision;
  std::string output_precision;
  std::vector<std::string> precisions;

  void add_arguments(std::vector<Argument>& arguments);
  /// Sets the shapes, the layouts and the batch.
  void reshape(Model& model) const;
  bool has_precisions() const {
    return !input_precision.empty() || !output_precision.empty() || !precisions.empty();
  }
  Precisions parsed_precisions() const;
};

/// Calls `apply` for each [NAME=]VALUE of an option. The name may be left out if the model has one input.
void for_each_input_value(const Model& model, std::string_view option,
                          const std::vector<std::string>& arguments,
                          const std::function<void(const Port& input, const std::string& value)>& apply);
/// Parses comma-separated numbers, optionally in brackets. A question mark is read as -1.
std::vector<double> parse_numbers(std::string_view text);

}  // namespace ocellus::command
