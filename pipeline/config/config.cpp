#include "pipeline/config/config.hpp"

#include <gst/gst.h>

#include <algorithm>

#include "elements/base/element.hpp"
#include "elements/base/plugin_loader.hpp"
#include "elements/support/time_zone.hpp"
#include "pipeline/config/copy_checks.hpp"
#include "pipeline/config/earlier_results.hpp"
#include "pipeline/config/file_series.hpp"
#include "pipeline/config/folder_checks.hpp"
#include "pipeline/config/outputs.hpp"
#include "pipeline/config/publishers.hpp"
#include "pipeline/config/source_checks.hpp"
#include "pipeline/config/sources.hpp"
#include "pipeline/config/state.hpp"
#include "pipeline/config/step_checker.hpp"
#include "pipeline/config/steps.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

void keep_shard(std::vector<Source>& sources, const Shard& shard) {
  if (shard.count == 1) return;
  // Cameras and files are balanced separately, because a file's load ends and a camera's does not.
  std::vector<std::string> cameras;
  std::vector<std::string> recordings;
  for (Source& source : sources) {
    if (source.files) {
      source.files = std::make_shared<const FileList>(source.files->filtered(
          [&](std::size_t index) { return shard.owns_file(source.name_of_file(index)); }));
    } else {
      (source.file().empty() ? cameras : recordings).push_back(source.name);
    }
  }
  std::set<std::string> share = shard.share_of(cameras);
  share.merge(shard.share_of(recordings));
  std::erase_if(sources, [&](const Source& source) {
    return source.files ? source.stream_count() == 0 : !share.contains(source.name);
  });
}

/// Any key that starts with x- is allowed, so that users have a place to define YAML anchors.
std::vector<std::string> top_level_keys(const Yaml& root) {
  std::vector<std::string> keys{"version", "sources", "pipeline", "outputs", "state", "timezone"};
  for (const Yaml& key : root.keys) {
    if (key.scalar.starts_with("x-")) keys.push_back(key.scalar);
  }
  return keys;
}

void expect_one_media_type(const Source& source) {
  if (!source.is_audio()) return;
  for (const Step& step : source.steps) {
    if (!step.is_element() || step.where.empty()) continue;
    const Media media = find_element_class(step.kind)->info.media;
    check(media == Media::audio || media == Media::any,
          "{}: '{}' takes video, but another step takes audio: use two files", step.where, step.kind);
  }
}

void assign_time_zone(Source& source, const Yaml* value) {
  if (value == nullptr) return;
  const std::string name = text_of(*value, "a time zone");
  with_context([&] { return value->where(); }, [&] { return TimeZone(name); });
  source.timezone = name;
  for (Step* step : source.steps_with("timezone")) step->properties.emplace("timezone", name);
}

}  // namespace

bool Source::is_audio() const {
  return std::ranges::any_of(steps, [](const Step& step) {
    return step.is_element() && find_element_class(step.kind)->info.media == Media::audio;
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

std::vector<Step*> Source::steps_with(std::string_view property) {
  std::vector<Step*> found = all_steps();
  for (Output& output : outputs) {
    if (output.writer) found.push_back(&*output.writer);
  }
  std::erase_if(found, [&](const Step* step) {
    return !step->is_element() || find_element_class(step->kind)->property(property) == nullptr;
  });
  return found;
}

std::vector<std::filesystem::path> Source::written_files() const {
  std::vector<std::filesystem::path> paths;
  const auto add = [&](const std::vector<Step>& list) {
    for (const Step& step : list) {
      for (const auto& [key, value] : step.properties) {
        if (is_written_path(key) && key != "state") paths.emplace_back(value_text(value));
      }
    }
  };
  add(steps);
  for (const Output& output : outputs) {
    add(output.steps);
    if (!output.path.empty()) paths.push_back(output.path);
  }
  return paths;
}

Config load_config(const std::filesystem::path& path, const LoadOptions& options) {
  return read_config(Yaml::load(path), path, options);
}

Config read_config(const Yaml& root, const std::filesystem::path& path, const LoadOptions& options) {
  start_gstreamer();
  const VariableScope variables(options.variables);
  if (!root.is_map()) root.fail_expecting("a map with `sources`, `pipeline` and `outputs`");
  Reader reader(path, options.output_folder);
  reader.expect_keys(root, top_level_keys(root));
  // Fail at once on another version, since its other keys may have different meanings.
  if (const Yaml* version = root.find("version"); version != nullptr && version->integer() != 1) {
    version->fail_expecting("version 1");
  }

  Source common;
  reader.attempt([&] { common.steps = read_steps(root.at("pipeline"), reader); });
  reader.attempt([&] { common.outputs = read_outputs(root.find("outputs"), common.steps, reader); });
  if (common.outputs.empty() && options.prints_by_default) common.outputs = {standard_output()};
  check_functions(common, options.functions, reader);
  reader.attempt([&] { expect_one_media_type(common); });
  reader.attempt([&] { assign_time_zone(common, root.find("timezone")); });
  reader.attempt([&] { assign_state_folder(common, root.find("state"), path, reader.output_folder()); });

  Config config;
  const Yaml no_sources{.source = root.source, .line = root.line, .column = root.column};
  const Yaml* sources = root.find("sources");
  reader.attempt([&] {
    config.sources = read_sources(sources != nullptr ? *sources : no_sources, common, options, reader);
  });
  config.files_read[path] = "the pipeline file";
  check_folder_files(config.sources, reader);
  StepChecker checker(config, options, reader);
  for (Source& source : config.sources) checker.check_source(source);
  if (config.sources.empty()) checker.check_source(common);
  checker.finish();
  check_copies(config, reader);
  check_outputs({.sources = with_sample_files(config.sources), .files_read = config.files_read}, reader);
  check_file_series(config.sources, reader);
  if (sources != nullptr) check_source_keys(*sources, common.is_audio(), options, reader);
  reader.throw_errors();

  config.is_finite =
      std::ranges::none_of(config.sources, [](const Source& each) { return each.file().empty(); });
  for (Source& source : config.sources) {
    withhold_state_from_recording(source);
    note_state_of_steps(source);
  }
  assign_state_keys(config.sources);
  assign_status_topics(config.sources, path, options.shard);
  assign_backlog_keys(config.sources);
  keep_earlier_results(config.sources);
  keep_shard(config.sources, options.shard);
  return config;
}

}  // namespace ocellus::pipeline
