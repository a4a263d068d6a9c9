// GPU helpers for the kernel tests. On a machine without a GPU, OCELLUS_OPENCL_ANY=1 uses PoCL instead.
#pragma once

#include "ocellus/runtime/core.hpp"
#include "runtime/core/image.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {

bool has_gpu();

/// Runs the model on the GPU twice, to expose stale memory, and compares the results with `expected`. It also
/// fails if the GPU reports support for every node but one falls back to the host.
testing::AssertionResult gpu_matches(const Model& model, const std::vector<Tensor>& inputs, Tensors expected,
                                     double tolerance);
void gpu_image_to_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                         float* tensor);

}  // namespace ocellus::test
