// Decides whether two devices computed the same outputs, knowing nothing of what they mean.
#pragma once

#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// True if the tensors differ by no more than half precision, or a quantised model's rounding, explains.
bool tensors_agree(const Tensor& actual, const Tensor& expected);

}  // namespace ocellus
