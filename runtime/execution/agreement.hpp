// Decides whether two devices computed the same outputs, knowing nothing of what they mean.
#pragma once

#include <span>
#include <vector>

#include "ocellus/device.hpp"
#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Runs the engine once, into new tensors of these types.
std::vector<Tensor> run_trial(const Engine& engine, Tensors inputs, std::span<const ElementType> output_types,
                              const RunOptions& options);

/// True if the tensors differ by no more than half precision, or a quantised model's rounding, explains.
bool tensors_agree(const Tensor& actual, const Tensor& expected);

}  // namespace ocellus
