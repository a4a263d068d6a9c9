#pragma once

#include <atomic>

#include "ocellus/pipeline.hpp"

namespace ocellus::pipeline {

/// Calls the function on each frame that enters the element. An exception becomes an error on the bus, which
/// carries it. `is_stopping` must outlive the element's streaming.
void attach_function(GstElement* element, std::string name, StepFunction function,
                     const std::atomic<bool>& is_stopping);

}  // namespace ocellus::pipeline
