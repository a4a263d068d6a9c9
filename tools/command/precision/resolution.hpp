#pragma once

#include <vector>

#include "ocellus/runtime/model.hpp"

namespace ocellus::command {

/// Returns, for each output, the difference that rounding alone makes to an element however small it is: a
/// step of a quantised output's grid, or `probability` for a sigmoid's. It is 0 for any other output.
std::vector<double> output_resolutions(const Model& model, double probability);

}  // namespace ocellus::command
