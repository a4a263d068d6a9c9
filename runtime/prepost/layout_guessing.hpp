// Finds the channels of inputs whose layout nobody gave.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// What a user said about an input's layout.
struct UserLayout {
  /// As the model has it.
  Layout source;
  /// As the application will give it.
  Layout target;
};

/// By any of the input's tensor names.
using UserLayouts = std::map<std::string, UserLayout, std::less<>>;

UserLayout user_layout_of(const Port& input, const UserLayouts& layouts);

/// A layout that names only C, if exactly one axis of the shape has size 3. Otherwise it is empty.
Layout guess_channels(const PartialShape& shape);

struct ReversibleInput {
  std::string name;
  PartialShape shape;
  /// The parameter's, else the user's (the target before the source), else a guess.
  Layout layout;
};

struct ReversibleInputs {
  std::vector<ReversibleInput> inputs;
  /// Says which inputs are left out, if any are.
  std::string warning;
};

/// The inputs whose channels can be reversed: those of rank 4 with 3 channels. It is an error if there are
/// none.
ReversibleInputs find_reversible_inputs(const Model& model, const UserLayouts& layouts = {});

/// The layout that an input has to be given before this mean and scale apply to it. It is empty if they are
/// scalars, or if the parameter or the user gives a layout.
Layout guess_layout_for_values(const Port& input, const UserLayouts& layouts, const std::vector<float>& mean,
                               const std::vector<float>& scale);

}  // namespace ocellus
