// The CPU's rewrites for static shapes, in the order that they run.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::cpu {

/// Convolutions of one tensor with a few filters each, as a detector's heads are, share a vector of filters.
void join_narrow_convolutions(const Model& model);

/// Joins layers whose feature maps would not fit the cache into Chains.
void chain_layers(const Model& model);

}  // namespace ocellus::cpu
