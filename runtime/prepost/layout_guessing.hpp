// Guesses the channel axis of inputs that have no layout.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// The layouts that the user gave for an input.
struct UserLayout {
  /// The layout that the model expects.
  Layout source;
  /// The layout that the application will supply.
  Layout target;
};

/// The key is any of the input's tensor names.
using UserLayouts = std::map<std::string, UserLayout, std::less<>>;

UserLayout user_layout_of(const Port& input, const UserLayouts& layouts);

/// A layout that names only C, if exactly one axis of the shape has size 3. Otherwise it is empty.
Layout guess_channels(const PartialShape& shape);

struct ReversibleInput {
  std::string name;
  PartialShape shape;
  /// The first that exists of: the input's own layout, UserLayout::target, UserLayout::source, and a guess.
  Layout layout;
};

struct ReversibleInputs {
  std::vector<ReversibleInput> inputs;
  /// Names the inputs that cannot be reversed. Empty if there are none.
  std::string warning;
};

/// The inputs whose channels can be reversed: those of rank 4 with 3 channels. Throws if there are none.
ReversibleInputs find_reversible_inputs(const Model& model, const UserLayouts& layouts = {});

/// Guesses a layout so that a per-channel mean and scale can be applied to the input. Returns an empty layout
/// if no guess is needed: the values are scalars, or the parameter or the user already gives a layout.
Layout guess_layout_for_values(const Port& input, const UserLayouts& layouts, const std::vector<float>& mean,
                               const std::vector<float>& scale);

}  // namespace ocellus
