// What a model's graph shows about its input and its outputs, where no metadata says it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "models/cards/settings.hpp"
#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// Returns the type of the op that computes an output's values, such as "Sigmoid". It skips the ops that only
/// move, convert or quantise them. It is empty if the values come from ops of several types.
std::string producer_of(const Port& output);

/// The numbers of labels that suit a model. They differ if a class, such as the background, needs no label.
struct ClassCount {
  std::int64_t least = 0;
  std::int64_t most = 0;
  bool operator==(const ClassCount&) const = default;
};

/// For an output that holds class numbers, returns how many classes the graph chooses them from, if it shows.
std::optional<ClassCount> class_count_behind(const Port& output);

/// Whether non-maximum suppression is among the ops that compute an output.
bool is_suppressed_in_graph(const Port& output);

/// The steps of preprocessing that a converter has built into a model, before its first convolution.
struct BuiltInPreprocessing {
  bool reverses = false;
  bool shifts = false;
  bool scales = false;

  static BuiltInPreprocessing of(const Model& model);
  /// Takes these steps out of the `input` settings of the original model, so that none is done twice.
  void remove_from(Settings& input) const;
};

}  // namespace ocellus
