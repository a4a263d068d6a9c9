#include "tools/command/model_argument.hpp"

#include "models/resolve.hpp"
#include "models/support/text.hpp"
#include "ocellus/runtime/core.hpp"
#include "tools/command/download.hpp"

namespace ocellus::command {

Argument model_argument(std::string& model) {
  return {"MODEL", &model, "", "A zoo model's name, a model card, or an .onnx or .xml file"};
}

Argument device_argument(std::string& device) {
  return {"--device", &device, "DEVICE", message("One of `ocellus devices` (default: {})", device)};
}

Model load_model(const std::string& model) {
  const std::string extension = lower_case(std::filesystem::path(model).extension().string());
  if (extension == ".onnx" || extension == ".xml") return Core::read_model(model);
  fetch_model(model);
  return resolve_model({model}).model;
}

}  // namespace ocellus::command
