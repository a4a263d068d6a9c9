// The GPU's part in the kernels' tests. On a machine with none, OCELLUS_OPENCL_ANY=1 lets PoCL stand in.
#pragma once

#include "ocellus/runtime/core.hpp"
#include "runtime/core/image.hpp"
#include "tests/support/tensors.hpp"

namespace ocellus::test {

bool has_gpu();

/// It runs twice, so that stale memory shows. A node that the GPU claims must not have gone to the host.
testing::AssertionResult gpu_gives(const Model& model, const std::vector<Tensor>& inputs, Tensors expected,
                                   double tolerance);
void gpu_image_to_tensor(const ImageView& image, const Placement& placement, const ImageTensorFormat& format,
                         float* tensor);

}  // namespace ocellus::test
