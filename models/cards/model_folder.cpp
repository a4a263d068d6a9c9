#include "models/cards/model_folder.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// The subfolders in which Hugging Face's repositories keep their exports.
constexpr std::array<std::string_view, 2> export_subfolders{"onnx", "openvino"};
/// The names of the full-precision export, in order of preference. Beside a `vision_model`, CLIP's `model`
/// takes text too.
constexpr std::array<std::string_view, 3> plain_export_names{"vision_model.onnx", "model.onnx",
                                                             "openvino_model.xml"};

bool is_ordinary_file(const std::filesystem::path& path) {
  std::error_code unreadable;
  return is_regular_file(path, unreadable);
}

/// Returns the folder's absolute path with no slash at its end. Links are not followed.
std::filesystem::path full_folder_path(const std::filesystem::path& folder) {
  return (absolute(folder.empty() ? "." : folder) / "").lexically_normal().parent_path();
}

/// For a repository in Hugging Face's cache, returns the snapshot of its main branch.
std::filesystem::path snapshot_or_self(const std::filesystem::path& folder) {
  if (!is_ordinary_file(folder / "refs/main")) return folder;
  return folder / "snapshots" / std::filesystem::path(trimmed(read_text(folder / "refs/main"))).filename();
}

std::string name_of_folder(const std::filesystem::path& folder) {
  std::filesystem::path path = full_folder_path(folder);
  if (std::ranges::count(export_subfolders, path.filename()) > 0) path = path.parent_path();
  if (path.parent_path().filename() == "snapshots") path = path.parent_path().parent_path();
  const std::string name = path.filename();
  if (name.starts_with("models--")) return name.substr(name.rfind("--") + 2);
  return name.empty() ? "model" : name;
}

/// Returns the names, relative to the folder, of its files and those of its export subfolders.
std::vector<std::string> files_of_export(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view subfolder) {
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder / subfolder, error)) {
      // macOS leaves a hidden "._" file beside each file that it copies.
      if (!entry.path().filename().string().starts_with('.'))
        names.push_back(subfolder / entry.path().filename());
    }
    if (error && subfolder.empty())
      fail_as(kind_of_errno(error.value(), ErrorKind::read), "{}: {}", folder.string(), error.message());
  };
  add("");
  std::ranges::for_each(export_subfolders, add);
  std::ranges::sort(names);
  return names;
}

[[noreturn]] void fail_without_export(const std::filesystem::path& folder,
                                      const std::vector<std::string>& names) {
  const auto ending = [&](std::string_view end) {
    const auto found =
        std::ranges::find_if(names, [&](const std::string& name) { return name.ends_with(end); });
    return found == names.end() ? std::string() : *found;
  };
  const std::string path = folder.string();
  if (!ending(".safetensors").empty() || !ending("pytorch_model.bin").empty()) {
    fail(
        "{}: has PyTorch weights, but no ONNX or OpenVINO model; export one with: optimum-cli export onnx "
        "--model '{}' --task TASK OUT, where TASK is image-classification, feature-extraction, "
        "object-detection or semantic-segmentation",
        path, path);
  }
  if (const std::string weights = ending(".pt"); !weights.empty()) {
    fail(
        "{}: has PyTorch weights, but no ONNX or OpenVINO model; if they are Ultralytics', export one with: "
        "yolo export model='{}' format=onnx",
        path, (folder / weights).string());
  }
  fail_as(ErrorKind::not_found, "{}: the folder has no .onnx file, and no .xml with a .bin", path);
}

FolderModel model_in_folder(const std::filesystem::path& folder) {
  const std::filesystem::path root = snapshot_or_self(folder);
  const std::vector<std::string> names = files_of_export(root);
  std::vector<std::string> models;
  for (const std::string& name : names) {
    const std::filesystem::path path = root / name;
    const bool is_ir =
        path.extension() == ".xml" && is_ordinary_file(path.parent_path() / (path.stem() += ".bin"));
    if (is_ir || path.extension() == ".onnx") models.push_back(name);
  }
  if (models.empty()) fail_without_export(root, names);
  for (const std::string_view plain : plain_export_names) {
    for (const std::string& name : models) {
      if (std::filesystem::path(name).filename() == plain) return {root / name, name_of_folder(root)};
    }
  }
  check(models.size() == 1, "{}: has several models; give the path of one of {}", root.string(),
        join(models));
  const std::string stem = std::filesystem::path(models.front()).stem();
  return {root / models.front(), stem.starts_with("model_") ? name_of_folder(root) : stem};
}

}  // namespace

FolderModel model_at(const std::filesystem::path& path) {
  std::error_code unreadable;
  return is_directory(path, unreadable) ? model_in_folder(path) : FolderModel{path, path.stem()};
}

std::optional<Yaml> load_neighbour(const std::filesystem::path& model_file, const std::string& name) {
  std::filesystem::path path = model_file.parent_path() / name;
  const std::filesystem::path folder = full_folder_path(model_file.parent_path());
  if (!is_ordinary_file(path) && std::ranges::count(export_subfolders, folder.filename()) > 0)
    path = folder.parent_path() / name;
  return is_ordinary_file(path) ? std::optional(Yaml::load(path)) : std::nullopt;
}

}  // namespace ocellus
