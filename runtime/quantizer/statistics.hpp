// Runs the float model on the samples, and looks at the tensors inside it.
#pragma once

#include <functional>
#include <string_view>

#include "runtime/quantizer/quantizer.hpp"
#include "runtime/quantizer/scheme.hpp"

namespace ocellus::quantizer {

/// Calls `use` with the value that each of `ports` has for each sample, and with the port's index. Calls for
/// different ports may run at once.
void observe(const Model& model, const Ports& ports, const Calibration& calibration,
             std::string_view activity, const std::function<void(std::size_t, const Tensor&)>& use);

/// Fills in the activations' `channels`.
void collect_statistics(const Model& model, const Calibration& calibration, Scheme& scheme);

}  // namespace ocellus::quantizer
