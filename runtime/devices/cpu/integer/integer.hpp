// Runs statically quantised models in integers, with bytes between the layers. These are the rewrites, in the
// order that they run, and the layers for the ops that they make.
#pragma once

#include "runtime/devices/cpu/layers/layers.hpp"

namespace ocellus::cpu {

/// Keeps the integers of the weights, if this processor is faster in integers. It runs before constants are
/// folded.
void prepare_for_integers(const Model& model);

/// Moves each Requantize up towards the layers whose results it rounds, and removes those that repeat
/// another. It runs before fuse_epilogues().
void quantize_early(const Model& model);

/// Makes integer layers of those whose input and weights are quantised, and stores the tensors that lead to
/// them as bytes. It runs after fuse_epilogues().
void store_in_bytes(const Model& model);

/// The layer for a node that reads or writes such bytes, unless it only copies them.
Layer make_integer_layer(const Node& node, WeightCache& weights);
/// Chooses the algorithm that is fastest for scattered patches of pixels.
Layer make_masked_integer_layer(const Node& node, WeightCache& weights);

/// Whether the node is such a layer, and computes each element from those at its place.
bool is_integer_elementwise(const Node& node);
/// Whether it only rounds floats to bytes.
bool only_quantizes(const Node& node);
/// Whether make_integer_layer() would choose Winograd's algorithm for the node.
bool is_integer_winograd(const Node& node);
/// Whether the node is a Resize that copies whole pixels of a channels-last image.
bool repeats_pixels(const Node& node);
/// The values that a Quantized node's output stands for.
Port values_of_output(const NodePtr& node);

}  // namespace ocellus::cpu
