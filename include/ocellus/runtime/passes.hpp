// Edits of a whole model.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {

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

/// Halves a model's weights: each f32 constant, in bodies too, becomes f16 with a Convert after it. Constants
/// stay as they are if f16 has not the range for them, or if they decide a shape or a quantisation.
struct CompressToF16 {
  void operator()(Model& model) const;
};

/// Makes variables of the states of forward recurrent layers, and of the back edges of each TensorIterator or
/// Loop that runs once or runs along a sliced input. One that runs once is then replaced with its body.
struct LowLatency2 {
  /// Start from zeros, rather than from what the model gave as the first state.
  bool use_const_initializer = false;

  void operator()(Model& model) const;
};

/// Replaces each input and the output that feeds it with a variable, named after the input, that starts as
/// zeros.
struct MakeStateful {
  /// The tensor names of an input and an output.
  std::vector<std::pair<std::string, std::string>> pairs;

  void operator()(Model& model) const;
};

/// The size of the N axis, in the inputs whose layout names one. An error if none does, or if they disagree.
Dimension get_batch(const Model& model);
/// Reshapes those inputs, and leaves the others as they are.
void set_batch(Model& model, Dimension batch = Dimension::dynamic());

}  // namespace ocellus
