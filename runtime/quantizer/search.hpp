// Finds the layers that must stay float, with far fewer measurements than there are layers.
#pragma once

#include <functional>
#include <vector>

#include "runtime/quantizer/quantizer.hpp"
#include "runtime/quantizer/scheme.hpp"

namespace ocellus::quantizer {

/// `costs` has the time that each layer takes in float, in any unit.
Selection choose_layers(const std::vector<double>& costs,
                        const std::function<double(const Selection&, Purpose)>& deviation,
                        double max_deviation, const Progress& progress);

}  // namespace ocellus::quantizer
