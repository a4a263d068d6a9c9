// The processing that `ocellus convert` and `ocellus bench` build into a model from their options.
#pragma once

#include "ocellus/api.h"
#include "runtime/prepost/layout_guessing.hpp"

namespace OCELLUS_PRIVATE ocellus {

struct Precisions {
  std::optional<ElementType> inputs;
  std::optional<ElementType> outputs;
  /// Overrides both. A name is looked up among the inputs first, then the outputs.
  std::map<std::string, ElementType, std::less<>> by_name;
};

struct EmbedOptions {
  /// By any of the input's tensor names: one value, or one for each channel in the model's order.
  using Values = std::map<std::string, std::vector<float>, std::less<>>;

  UserLayouts layouts;
  Values mean;
  Values scale;
  bool reverse_channels = false;
  /// With these, an image input that they do not cover becomes u8. Without, every type stays.
  std::optional<Precisions> precisions;
};

struct EmbeddedModel {
  Model model;
  /// What was built in, as PrePostProcessor prints it.
  std::string summary;
  std::string warning;
};

EmbeddedModel embed(const Model& model, const EmbedOptions& embedding);

}  // namespace ocellus
