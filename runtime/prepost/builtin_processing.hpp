// Adds preprocessing and output type conversion to a model's graph, from the options of `ocellus convert` and
// `ocellus bench`.
#pragma once

#include "ocellus/api.h"
#include "runtime/prepost/layout_guessing.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The element types that the application wants for all inputs, for all outputs, and for single ports.
struct Precisions {
  std::optional<ElementType> inputs;
  std::optional<ElementType> outputs;
  /// Overrides `inputs` and `outputs`. A name is looked up among the inputs first, then the outputs.
  std::map<std::string, ElementType, std::less<>> by_name;
};

struct BuiltinProcessingOptions {
  /// Maps any of an input's tensor names to one value, or to one value per channel in the model's order.
  using Values = std::map<std::string, std::vector<float>, std::less<>>;

  UserLayouts layouts;
  Values mean;
  Values scale;
  bool reverse_channels = false;
  /// If set, image inputs with no precision of their own become u8. If not set, no element type changes.
  std::optional<Precisions> precisions;
};

struct ModelWithProcessing {
  Model model;
  /// The steps that were added, as PrePostProcessor prints them.
  std::string summary;
  /// Names the inputs whose channels could not be reversed. Empty if there are none.
  std::string warning;
};

/// Returns a copy of the model with the processing added to its graph.
ModelWithProcessing add_builtin_processing(const Model& model, const BuiltinProcessingOptions& options);

}  // namespace ocellus
