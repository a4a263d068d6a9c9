#include "tools/command/model_argument.hpp"

#include "models/cards/model_folder.hpp"
#include "models/resolve.hpp"
#include "models/support/text.hpp"
#include "ocellus/runtime/core.hpp"
#include "tools/command/download.hpp"

namespace ocellus::command {

Argument model_argument(std::string& model) {
  return {"MODEL", &model, "",
          "A zoo model's name, a model card, an .onnx or .xml file, or an export's folder"};
}

Argument device_argument(std::string& device) {
  return {"--device", &device, "DEVICE", message("One of `ocellus devices` (default: {})", device)};
}

Argument precision_argument(std::string& precision) {
  return {"--precision", &precision, "TYPE", "f16 lets the device compute in half precision (default: f32)"};
}

ComputePrecision parse_compute_precision(const std::string& precision) {
  if (precision == "f16") return ComputePrecision::f16;
  check(precision.empty() || precision == "f32", "--precision: expected f32 or f16, found '{}'", precision);
  return ComputePrecision::f32;
}

Model load_model(const std::string& model) {
  const std::string extension = lower_case(std::filesystem::path(model).extension().string());
  const bool is_folder = !zoo_card(model) && std::filesystem::is_directory(model);
  if (extension == ".onnx" || extension == ".xml" || is_folder) return Core::read_model(model_at(model).file);
  fetch_model(model);
  return resolve_model({model}).model;
}

}  // namespace ocellus::command
