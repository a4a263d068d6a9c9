#pragma once

#include "models/resolve.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Like resolve_model(). For a model of images, the settings also go into the graph's runtime info, so a file
/// that is written from the graph resolves to the same settings with no card.
ResolvedModel resolve_self_contained_model(const ModelRequest& request);

}  // namespace ocellus
