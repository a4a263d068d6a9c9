// Passes: transformations of a whole model.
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
  /// Adds a built-in pass by name: ConstantFolding, CompressToF16, LowLatency2 (with the option
  /// use_const_initializer: true or false) or MakeStateful (each option maps an input's name to an output's).
  PassManager& add(std::string_view name, const PassOptions& options = {});
  void run(Model& model) const;

 private:
  std::vector<Pass> passes_;
};

/// Halves the size of a model's weights: each f32 constant, in bodies too, becomes f16 followed by a Convert.
/// A constant stays f32 if it is out of f16's range, or if it determines a shape or quantisation parameters.
struct CompressToF16 {
  void operator()(Model& model) const;
};

/// Makes a recurrent model keep its state between inferences, like OpenVINO's pass of this name. It makes
/// variables of forward recurrent layers' states, and of the back edges of each TensorIterator or Loop that
/// runs once or iterates over a sliced input. A loop that runs once is then replaced with its body.
struct LowLatency2 {
  /// If true, the state starts as zeros rather than as the model's own initial state.
  bool use_const_initializer = false;

  void operator()(Model& model) const;
};

/// Replaces each pair of a state input and the output that feeds it with a variable. The variable is named
/// after the input, and starts as zeros.
struct MakeStateful {
  /// The tensor names of an input and an output.
  std::vector<std::pair<std::string, std::string>> pairs;

  void operator()(Model& model) const;
};

/// Returns the batch size: the N axis of the inputs whose layout has one. Throws if no input has one, or if
/// they disagree.
Dimension get_batch(const Model& model);
/// Sets the batch size of the inputs whose layout has an N axis, and leaves the others unchanged.
void set_batch(Model& model, Dimension batch = Dimension::dynamic());

}  // namespace ocellus
