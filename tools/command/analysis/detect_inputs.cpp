#include "tools/command/analysis/detect_inputs.hpp"

#include <gst/gst.h>

#include <algorithm>

#include "elements/support/picture_folder.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/sorting.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

namespace fs = std::filesystem;

/// Gives out NAME, and then NAME-2, NAME-3 and so on. Names that differ only in case count as the same,
/// since they are on some file systems.
class UniqueNames {
 public:
  std::string take(const std::string& stem, const std::string& extension = "") {
    for (int& uses = uses_[lower_case(stem + extension)]; ++uses > 1;) {
      std::string name = message("{}-{}{}", stem, uses, extension);
      if (uses_.emplace(lower_case(name), 1).second) return name;
    }
    return stem + extension;
  }

 private:
  std::map<std::string, int> uses_;
};

fs::path with_saved_extension(fs::path file) {
  const std::string extension = lower_case(file.extension().string());
  if (extension == ".jpg" || extension == ".jpeg") return file;
  return file.replace_extension(has_picture_extension(file) ? ".png" : ".mp4");
}

DetectInput file_input(const pipeline::Source& source, const fs::path& shown, const fs::path& copy) {
  return {.name = source.name,
          .uri = source.uri,
          .file = pipeline::printable_file_name(shown.native()),
          .is_picture = has_picture_extension(copy),
          .copy = with_saved_extension(copy)};
}

/// A camera is named after its host or its device. The rest of a URI may hold a password or a token.
DetectInput remote_input(const std::string& uri) {
  g_autoptr(GstUri) parts = gst_uri_from_string(uri.c_str());
  g_autofree char* path = parts != nullptr ? gst_uri_get_path(parts) : nullptr;
  const char* const host = parts != nullptr ? gst_uri_get_host(parts) : nullptr;
  const fs::path file = path != nullptr ? path : "";
  std::string name = uri.starts_with("v4l2:") ? file.filename().string() : host != nullptr ? host : "";
  name = name.empty() ? "camera" : pipeline::printable_file_name(name);
  return {.name = name, .uri = uri, .is_remote = true, .copy = escape_file_name(name) + ".mp4"};
}

}  // namespace

std::vector<DetectInput> list_inputs(const std::vector<std::string>& arguments, bool is_audio) {
  pipeline::Source pattern;
  if (is_audio) pattern.steps.push_back({.kind = "audio"});
  std::vector<DetectInput> inputs;
  for (const std::string& argument : arguments) {
    check(!argument.empty(), "SOURCE: expected a path or a URI, found empty text");
    pipeline::Source source = pipeline::with_address(pattern, argument, "");
    const fs::path path = (source.file() / "").lexically_normal().parent_path();
    if (source.is_remote()) {
      inputs.push_back(remote_input(source.uri));
    } else if (!source.files) {
      source.name = pipeline::printable_file_name(path.stem().native());
      inputs.push_back(file_input(source, argument, path.filename()));
    } else {
      source.name = pipeline::printable_file_name(path.filename().native());
      if (const std::string& others = source.files->passed_over(); !others.empty())
        report_error(message("{}: passed over {}", argument, others));
      for (std::size_t i = 0; i < source.stream_count(); ++i)
        inputs.push_back(file_input(source.stream(i), source.files->path(i), source.files->path(i)));
    }
  }
  sort_stably_by(inputs, std::not_fn(&DetectInput::is_remote));
  UniqueNames names;
  for (DetectInput& input : inputs) input.name = names.take(input.name);
  return inputs;
}

std::vector<fs::path> unused_paths(const std::vector<DetectInput>& inputs, const fs::path& folder) {
  UniqueNames names;
  std::vector<fs::path> paths;
  for (const DetectInput& input : inputs) {
    // A glob's matches may lie above its folder.
    const bool is_below = std::ranges::count(input.copy, fs::path("..")) == 0;
    const fs::path copy = is_below ? input.copy : input.copy.filename();
    fs::path path;
    std::error_code ignored;
    do path = folder / names.take(fs::path(copy).replace_extension(), copy.extension());
    while (exists(symlink_status(path, ignored)));
    paths.push_back(path);
  }
  return paths;
}

}  // namespace ocellus::command
