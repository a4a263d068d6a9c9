#pragma once

#include "runtime/graph/model.hpp"

namespace ocellus {

/// Halves a model's weights: each f32 constant, in bodies too, becomes f16 with a Convert after it. Constants
/// stay as they are if f16 has not the range for them, or if they decide a shape or a quantisation.
struct CompressToF16 {
  void operator()(Model& model) const;
};

}  // namespace ocellus
