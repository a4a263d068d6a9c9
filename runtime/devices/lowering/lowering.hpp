// Graph rewrites for static shapes that the CPU and the GPU share, in the order that they run.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::lowering {

/// A convolution of a picture's interleaved sub-pictures is a larger, strided one of the picture itself.
void fold_space_to_depth(const Model& model);

/// Runs convolutions and poolings on [N, H, W, C], and moves the transposes that this takes down the graph
/// until they meet and cancel.
void use_channels_last(const Model& model);

/// Turns FakeQuantize, and Quantize with its Dequantize, into Requantize.
void lower_quantization(const Model& model);

/// Joins elementwise ops to the convolution or matrix product before them.
void fuse_epilogues(const Model& model);

}  // namespace ocellus::lowering
