#include "pipeline/config/config.hpp"

#include <gst/gst.h>

#include <algorithm>

#include "elements/base/element.hpp"
#include "elements/base/plugin_loader.hpp"
#include "pipeline/config/outputs.hpp"
#include "pipeline/config/sources.hpp"
#include "pipeline/config/state.hpp"
#include "pipeline/config/steps.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// Loads and checks the models and files of each step and writer. A step that has the same settings in
/// several sources is checked once.
class StepChecker {
 public:
  StepChecker(Config& config, const LoadOptions& options, Reader& reader)
      : config_(config), options_(options), reader_(reader) {}

  void check_source(Source& source) {
    for (const Step* step : source.all_steps()) check_step(*step);
    for (const Output& output : source.outputs) {
      if (output.writer) check_step(*output.writer);
    }
  }

 private:
  void check_step(const Step& step) {
    if (step.is_gst() || step.where.empty()) return;
    if (!checked_.emplace(step.where, step.kind, step.properties).second) return;
    const auto work = [&] {
      const auto model = step.properties.find("model");
      if (options_.prepare_model && model != step.properties.end())
        options_.prepare_model(value_text(model->second));
      config_.loaded.push_back(find_element_class(step.kind)->check(step.properties));
    };
    reader_.attempt([&] { with_context([&] { return message("{}: {}", step.where, step.name); }, work); });
  }

  Config& config_;
  const LoadOptions& options_;
  Reader& reader_;
  std::set<std::tuple<std::string, std::string, PropertyValues>> checked_;
};

/// Results from live sources cannot be recomputed, so a new process must not truncate the existing files.
void append_to_json_files(Config& config) {
  for (Source& source : config.sources) {
    for (Output& output : source.outputs) {
      if (output.kind == "json" && !output.path.empty()) output.writer->properties.emplace("append", true);
    }
  }
}

/// Any key that starts with x- is allowed, so that users have a place to define YAML anchors.
std::vector<std::string> top_level_keys(const Yaml& root) {
  std::vector<std::string> keys{"version", "sources", "pipeline", "outputs", "state"};
  for (const Yaml& key : root.keys) {
    if (key.scalar.starts_with("x-")) keys.push_back(key.scalar);
  }
  return keys;
}

void expect_one_media_type(const Source& source) {
  if (!source.is_audio()) return;
  for (const Step& step : source.steps) {
    if (step.is_gst() || step.where.empty()) continue;
    const Media media = find_element_class(step.kind)->info.media;
    check(media == Media::audio || media == Media::any,
          "{}: '{}' takes video, but another step takes audio: use two files", step.where, step.kind);
  }
}

}  // namespace

bool Source::is_audio() const {
  return std::ranges::any_of(steps, [](const Step& step) {
    return !step.is_gst() && find_element_class(step.kind)->info.media == Media::audio;
  });
}

std::filesystem::path Source::file() const {
  g_autofree char* path = g_filename_from_uri(uri.c_str(), nullptr, nullptr);
  return path != nullptr ? path : "";
}

std::vector<Step*> Source::all_steps() {
  std::vector<Step*> all;
  for (Step& step : steps) all.push_back(&step);
  for (Output& output : outputs) {
    for (Step& step : output.steps) all.push_back(&step);
  }
  return all;
}

Config load_config(const std::filesystem::path& path, const LoadOptions& options) {
  start_gstreamer();
  const Yaml root = Yaml::load(path);
  if (!root.is_map()) root.fail_expecting("a map with `sources`, `pipeline` and `outputs`");
  Reader reader(path);
  reader.expect_keys(root, top_level_keys(root));
  // Fail at once on another version, since its other keys may have different meanings.
  if (const Yaml* version = root.find("version"); version != nullptr && version->integer() != 1) {
    version->fail_expecting("version 1");
  }

  Source common;
  reader.attempt([&] { common.steps = read_steps(root.at("pipeline"), reader); });
  reader.attempt([&] { common.outputs = read_outputs(root.find("outputs"), common.steps, reader); });
  if (common.outputs.empty() && options.prints_by_default) common.outputs = {standard_output()};
  reader.attempt([&] { expect_one_media_type(common); });
  reader.attempt([&] { assign_state_folder(common, root.find("state"), path); });

  Config config;
  const Yaml no_sources{.source = root.source, .line = root.line, .column = root.column};
  const Yaml* sources = root.find("sources");
  reader.attempt([&] {
    config.sources = read_sources(sources != nullptr ? *sources : no_sources, common, options, reader);
  });
  check_outputs(config, reader);
  StepChecker checker(config, options, reader);
  for (Source& source : config.sources) checker.check_source(source);
  if (config.sources.empty()) checker.check_source(common);
  reader.throw_errors();

  config.is_finite =
      std::ranges::none_of(config.sources, [](const Source& each) { return each.file().empty(); });
  if (!config.is_finite) append_to_json_files(config);
  std::erase_if(config.sources, [&](const Source& each) { return !options.shard.owns(each.name); });
  return config;
}

}  // namespace ocellus::pipeline
