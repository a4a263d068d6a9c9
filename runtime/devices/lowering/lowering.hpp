// Graph rewrites for static shapes that the CPU and the GPU share, in the order that they run.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::lowering {

/// Folds a space-to-depth step (four strided slices and a Concat) into the convolution that follows it, which
/// becomes a larger, strided convolution of the original image.
OCELLUS_PRIVATE void fold_space_to_depth(const Model& model);

/// Runs convolutions and pooling on [N, H, W, C] data. The transposes that this adds are pushed down the
/// graph until they meet and cancel.
void use_channels_last(const Model& model);

/// Turns FakeQuantize, and Quantize with its Dequantize, into Requantize.
void lower_quantization(const Model& model);

/// Fuses elementwise ops into the convolution or matrix multiplication before them, as its epilogue.
void fuse_epilogues(const Model& model);

}  // namespace ocellus::lowering
