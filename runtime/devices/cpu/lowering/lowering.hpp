// Graph rewrites that only the CPU uses. Those shared with the GPU are in runtime/devices/lowering.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::cpu {

/// Merges convolutions that read the same tensor and have few filters each, such as a detector's heads, so
/// that their filters fill one SIMD vector.
void join_narrow_convolutions(const Model& model);

/// Where a resize enlarges channels-last data that is then moved to channels-first, as at the end of a
/// segmentation model, transposes the small tensor instead.
void transpose_before_enlarging(const Model& model);

/// Groups consecutive layers whose feature maps would not fit the cache into Chain nodes, which run them
/// together, one image row at a time.
void chain_layers(const Model& model);

}  // namespace ocellus::cpu
