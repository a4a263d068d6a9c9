// The MODEL and --device that several commands take.
#pragma once

#include "ocellus/runtime/model.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {

Argument model_argument(std::string& model);
Argument device_argument(std::string& device);

/// An .onnx or .xml file as it is; a zoo name or a card as the elements run it, downloaded if need be.
Model load_model(const std::string& model);

}  // namespace ocellus::command
