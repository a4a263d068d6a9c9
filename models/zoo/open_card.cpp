#include "models/zoo/open_card.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "models/support/text.hpp"
#include "models/zoo/zoo.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

std::optional<Card> open_card(const std::string& model) {
  if (const auto text = zoo_card(model)) return Card::from_zoo(model, *text);
  const std::filesystem::path path = model;
  const std::string extension = lower_case(path.extension().string());
  std::error_code unreadable;
  if (extension == ".onnx" || extension == ".xml" || is_directory(path, unreadable)) return std::nullopt;
  if (extension == ".yaml" || extension == ".yml") return Card::load(path);
  constexpr std::array<std::string_view, 11> other_formats{
      ".pt", ".pth",   ".ckpt", ".safetensors", ".torchscript", ".weights",
      ".h5", ".keras", ".pb",   ".tflite",      ".engine"};
  check(std::ranges::count(other_formats, extension) == 0,
        "{}: export the model to an .onnx file or OpenVINO IR first (see docs/models.md){}", model,
        extension == ".pt" ? message("; for Ultralytics: yolo export model='{}' format=onnx", model) : "");
  check(extension.empty() && !path.has_parent_path(),
        "{}: expected a zoo name, a card (.yaml), an .onnx file or the .xml of OpenVINO IR, or a folder that "
        "exists",
        model);
  std::vector<std::string> names;
  for (const ZooEntry& entry : zoo_entries()) names.push_back(entry.name);
  fail_as(ErrorKind::not_found, "the zoo has no model '{}'; {}", model, suggestion(model, names));
}

}  // namespace ocellus
