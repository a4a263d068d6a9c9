// The MODEL argument and the --device option, which several subcommands share.
#pragma once

#include "ocellus/runtime/compiled_model.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {

Argument model_argument(std::string& model);
Argument device_argument(std::string& device);
Argument precision_argument(std::string& precision);
/// An empty text is f32.
ComputePrecision parse_compute_precision(const std::string& precision);

/// Loads an .onnx or .xml file unchanged. A model from the zoo (the built-in catalogue) or a model card (a
/// YAML description) is downloaded if necessary, and loaded as the GStreamer elements load it.
Model load_model(const std::string& model);

}  // namespace ocellus::command
