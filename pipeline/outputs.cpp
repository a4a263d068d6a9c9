#include "pipeline/outputs.hpp"

#include <unistd.h>

#include <algorithm>

#include "models/text/text.hpp"
#include "pipeline/launch.hpp"
#include "pipeline/steps.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

Output read_output(const Yaml& item, bool is_drawn, Reader& reader) {
  const auto [key, value] = entry_of(item, "an output");
  const std::vector<std::string> kinds{"json", "video"};
  if (std::ranges::count(kinds, key.scalar) == 0) {
    key.fail(message("unknown output '{}': {}", key.scalar, suggestion(key.scalar, kinds)));
  }
  Output output{.kind = key.scalar == "json" ? Output::Kind::json : Output::Kind::video,
                .where = key.where()};
  const bool is_video = output.kind == Output::Kind::video;

  if (value.is_map() && is_video) {
    reader.expect_keys(value, {"path", "steps"});
  } else if (value.is_map()) {
    Step publish{.kind = "publish"};
    read_properties(value, publish, reader, {"path", "steps"}, {"file-path", "method", "stream"});
    output.properties = publish.properties;
  }
  if (const Yaml* steps = value.is_map() ? value.find("steps") : nullptr) {
    reader.attempt([&] { output.steps = read_steps(*steps, reader); });
  } else if (is_video && !is_drawn) {
    output.steps = {{.kind = "overlay", .name = "overlay", .where = output.where}};
  }

  const Yaml& written = value.is_map() ? value.at("path") : value;
  const std::string path = text_of(written, "a path");
  if (is_video || (path != "-" && path != "stdout")) output.path = reader.folder() / path;
  if (is_video) with_context([&] { return written.where(); }, [&] { encoder_line(output.path); });
  return output;
}

/// One spelling for each file, whether it exists yet or not.
fs::path identity_of(const fs::path& path) {
  std::error_code error;
  const fs::path canonical = fs::weakly_canonical(fs::absolute(path), error);
  return error ? path : canonical;
}

void expect_writable(const fs::path& path) {
  std::error_code ignored;
  check(!fs::is_directory(path, ignored) && path.has_filename(), "expected a file, found the folder {}",
        path.string());
  fs::path existing = fs::absolute(path);
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  check(existing == fs::absolute(path) || fs::is_directory(existing, ignored),
        "cannot write {}: {} is not a folder", path.string(), existing.string());
  check(access(existing.c_str(), W_OK) == 0, "cannot write {}: no permission", path.string());
}

/// What each file that is read is to its reader.
std::map<fs::path, std::string> inputs_of(const Config& config) {
  std::map<fs::path, std::string> inputs;
  for (const Source& source : config.sources) {
    if (!source.file().empty()) inputs[identity_of(source.file())] = message("the source '{}'", source.name);
    for (const Step& step : source.steps) {
      if (step.kind == "publish") continue;
      for (const std::string& key : step.file_properties()) {
        inputs[identity_of(value_text(step.properties.at(key)))] =
            message("the {} of the step '{}'", key, step.name);
      }
    }
  }
  return inputs;
}

}  // namespace

std::vector<Output> read_outputs(const Yaml* list, const std::vector<Step>& steps, Reader& reader) {
  if (list == nullptr || list->is_null() || (list->is_list() && list->items.empty())) return {Output{}};
  if (!list->is_list()) list->fail_expecting("a list of outputs, each after a dash");
  const bool is_drawn = std::ranges::count(steps, "overlay", &Step::kind) > 0;
  std::vector<Output> outputs;
  for (const Yaml& item : list->items) {
    reader.attempt([&] { outputs.push_back(read_output(item, is_drawn, reader)); });
  }
  return outputs;
}

void check_outputs(const Config& config, Reader& reader) {
  const std::map<fs::path, std::string> inputs = inputs_of(config);
  std::map<fs::path, const Output*> writers;
  std::set<std::string> refused;
  const auto check_output = [&](const Source& source, const Output& output) {
    check(output.kind != Output::Kind::video || !source.is_sound(),
          "a pipeline with an audio step has no video");
    if (output.path.empty()) return;
    expect_writable(output.path);
    const fs::path file = identity_of(output.path);
    if (inputs.contains(file)) fail("{} would overwrite {}", output.path.string(), inputs.at(file));
    const Output& first = *writers.emplace(file, &output).first->second;
    check(first.where == output.where, "{} is also written by the output at {}", output.path.string(),
          first.where);
    // Lines of JSON say whose they are, so sources can share a file of them.
    check(&first == &output || output.kind == Output::Kind::json,
          "several sources would write {}: put {{stream}} in the path", output.path.string());
  };
  for (const Source& source : config.sources) {
    for (const Output& output : source.outputs) {
      if (refused.contains(output.where)) continue;
      const auto work = [&] {
        with_context([&] { return output.where; }, [&] { check_output(source, output); });
      };
      if (!reader.attempt(work)) refused.insert(output.where);
    }
  }
}

}  // namespace ocellus::pipeline
