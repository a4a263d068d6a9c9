#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// A background model for a fixed camera. It takes a small RGB picture from 0 to 255, and gives a map of how
/// likely each part is to be moving. What it has learnt of the scene is in its variables.
Model make_motion_model();

}  // namespace ocellus
