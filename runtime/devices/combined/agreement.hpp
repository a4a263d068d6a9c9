// Decides whether two devices computed the same outputs, knowing nothing of what they mean.
#pragma once

#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace combined {

/// True if the tensors differ by no more than half precision, or a quantised model's rounding, explains.
bool agree(const Tensor& actual, const Tensor& expected);

}  // namespace combined
}  // namespace ocellus
