#include "pipeline/config/outputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "elements/support/launch/h264_encoder.hpp"
#include "elements/support/written_files.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/output_filters.hpp"
#include "pipeline/config/steps.hpp"
#include "pipeline/config/video_format.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

struct VideoKeys {
  fs::path path;
  double segment = 0;
  int keep = 0;
};

std::vector<Property> video_keys() {
  PropertyTable<VideoKeys> table;
  table.add("path", &VideoKeys::path, "An .mp4, .mov or .mkv file; or .jpg or .png for the latest frame");
  table.add("segment", &VideoKeys::segment, "Seconds in each of a series of numbered files; 0 for one file")
      .range(0, 86400)
      .in(Unit::seconds);
  table.add("keep", &VideoKeys::keep, "How many segments to keep, the oldest being deleted; 0 for all");
  return table.rows;
}

/// The properties of ocelluspublish that apply to one value of its `method`.
std::vector<Property> publish_keys(std::string_view method) {
  std::set<std::string> names{"add-empty-results", "events-only",   "events", "camera-events",
                              "backlog-size",      "drain-timeout", "state"};
  if (method == "file") names.insert({"file-path", "append", "rotate-size", "rotate-keep"});
  if (method != "file") names.insert({"username", "password", "ca-file", "cert-file", "key-file"});
  if (method == "mqtt" || method == "kafka") names.insert({"address", "topic", "client-id", "tls"});
  if (method == "mqtt") names.insert("status-topic");
  if (method == "kafka") names.insert("sasl-mechanism");
  if (method == "webhook") names.insert({"url", "headers", "picture", "timeout"});
  std::vector<Property> keys;
  for (Property key : find_element_class("publish")->properties) {
    if (!names.contains(key.name)) continue;
    if (key.name == "file-path") key.name = "path";
    if (method == "webhook" && (key.name == "events-only" || key.name == "camera-events")) key.initial = true;
    keys.push_back(std::move(key));
  }
  return keys;
}

/// The other properties of ocellusstore come from the site and the source.
std::vector<Property> store_keys() {
  std::vector<Property> keys = find_element_class("store")->properties;
  std::erase_if(keys, [](const Property& key) {
    return key.name == "timezone" || key.name == "stream" || key.name == "recording";
  });
  return keys;
}

const OutputKind& find_output_kind(const Yaml& key) {
  std::vector<std::string> names;
  for (const OutputKind& kind : output_kinds()) {
    if (kind.name == key.scalar) return kind;
    names.push_back(kind.name);
  }
  key.fail(message("unknown output '{}': {}", key.scalar, suggestion(key.scalar, names)));
}

void set_up_video(Output& output, const PropertyValues& values) {
  VideoKeys keys;
  store_properties(video_keys(), values, &keys);
  check(keys.keep == 0 || keys.segment > 0, "`keep` counts segments, so it needs `segment`");
  output.segment = keys.segment;
  output.keep = keys.keep;
  if (video_format(output.path).is_still) {
    check(output.segment == 0, "a still image has no segments");
  } else {
    expect_h264_encoder();
  }
}

void set_up_writer(Output& output, const OutputKind& kind, PropertyValues values) {
  if (kind.name == "json") {
    values.erase("path");
    if (!output.path.empty()) values["file-path"] = output.path.string();
  } else if (kind.element == "publish") {
    values["method"] = kind.name;
  }
  output.writer = {.kind = kind.element,
                   .name = kind.name,
                   .properties = std::move(values),
                   .where = output.where,
                   .positions = {{"", output.where}}};
}

/// `default_steps` are used for an output that needs video and has no `steps` key.
Output read_output(const Yaml& item, const std::vector<Step>& default_steps, Reader& reader) {
  const auto [key, value] = entry_of(item, "an output");
  const OutputKind& kind = find_output_kind(key);
  Output output{.kind = kind.name, .where = key.where()};
  const Yaml* const picture = kind.name == "webhook" && value.is_map() ? value.find("picture") : nullptr;
  output.needs_video = kind.needs_video || (picture != nullptr && expanded(*picture).boolean());
  if (const Yaml* steps = value.is_map() ? value.find("steps") : nullptr) {
    if (output.is_copy())
      steps->fail(message("{} copies the source's video, so it takes no `steps`", kind.name));
    reader.attempt([&] { output.steps = read_steps(*steps, reader); });
  } else if (output.needs_video) {
    output.steps = default_steps;
  }

  if (const Yaml* events = kind.name == "record" && value.is_map() ? value.find("events") : nullptr)
    events->fail("record keeps all the video; for that around events, use a `clip` output");

  PropertyValues values;
  const std::size_t earlier_errors = reader.error_count();
  read_output_filters(value, kind, output, reader);
  if (value.is_map() || kind.main_key.empty())
    read_values(value, kind.keys, values, reader, {"steps", "events", "sources"});
  if (kind.main_key.empty()) return output;
  const Yaml& main = value.is_map() ? value.at(kind.main_key) : value;
  const std::string text = text_of(main, kind.main_key == "path" ? "a path" : "an address");
  if (!value.is_map()) {
    reader.attempt(
        [&] { read_value(main, *std::ranges::find(kind.keys, kind.main_key, &Property::name), reader); });
  }
  if (kind.name == "store" && text == "-") main.fail_expecting("a file, such as site.db");
  if (kind.main_key == "path" && (kind.name != "json" || (text != "-" && text != "stdout"))) {
    output.path = reader.output_folder() / text;
  }
  values[kind.main_key] = output.path.empty() ? text : output.path.string();
  if (output.is_video()) {
    with_context([&] { return main.where(); }, [&] { set_up_video(output, values); });
  } else if (reader.error_count() == earlier_errors) {
    set_up_writer(output, kind, values);
    note_positions(value, *output.writer);
  }
  return output;
}

/// A disk that has failed is no mistake in the file, and must not keep a camera from its other outputs.
void expect_writable(const fs::path& path, bool may_be_camera) {
  std::error_code ignored;
  check(!fs::is_directory(path, ignored) && path.has_filename(), "expected a file, found the folder {}",
        path.string());
  fs::path existing = fs::absolute(path);
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  check(existing == fs::absolute(path) || fs::is_directory(existing, ignored),
        "cannot write {}: {} is not a folder", path.string(), existing.string());
  if (access(existing.c_str(), W_OK) == 0) return;
  const int cause = errno;
  check(may_be_camera && (cause == EROFS || cause == EIO), "cannot write {}: {}", path.string(),
        cause == EACCES || cause == EPERM ? "no permission" : g_strerror(cause));
}

/// Whether the step writes the file or folder that this property names.
bool is_written(const Step& step, const std::string& key) {
  return step.writes_series() || step.kind == "store" || key == "state" ||
         (step.kind == "publish" && key == "file-path");
}

/// An empty value names no file, and gives an empty path.
fs::path file_of(const PropertyValues& properties, const std::string& key) {
  const auto value = properties.find(key);
  const std::string name = value != properties.end() ? value_text(value->second) : "";
  return name.empty() ? fs::path() : file_identity(name);
}

void expect_no_overwrite(const Step& step, const std::map<fs::path, std::string>& inputs) {
  for (const std::string& key : step.file_properties()) {
    const auto input = is_written(step, key) ? inputs.find(file_of(step.properties, key)) : inputs.end();
    if (input != inputs.end())
      fail("{}: {} would overwrite {}", step.where, value_text(step.properties.at(key)), input->second);
  }
}

/// Maps each file that the pipeline reads to a description for error messages, such as "the source 'gate'".
std::map<fs::path, std::string> inputs_of(const Config& config) {
  std::map<fs::path, std::string> inputs;
  const auto add_files_of = [&](const Step& step) {
    for (const std::string& key : step.file_properties()) {
      if (!is_written(step, key))
        inputs[file_of(step.properties, key)] = message("the {} of the step '{}'", key, step.name);
    }
  };
  for (const Source& source : config.sources) {
    if (!source.file().empty())
      inputs[file_identity(source.file())] = message("the source '{}'", source.name);
    inputs[file_of(source.properties, "ca-file")] = message("the ca-file of the source '{}'", source.name);
    for (const Step& step : source.steps) add_files_of(step);
    for (const Output& output : source.outputs) {
      for (const Step& step : output.steps) add_files_of(step);
      if (output.writer) add_files_of(*output.writer);
    }
  }
  for (const auto& [file, description] : config.files_read) {
    // A model's reader also notes the files that it looked for in vain.
    if (std::error_code ignored; fs::is_regular_file(file, ignored))
      inputs.emplace(file_identity(file), description);
  }
  inputs.erase(fs::path());
  return inputs;
}

}  // namespace

const std::vector<OutputKind>& output_kinds() {
  static const std::vector<OutputKind> kinds{
      {"json", "Lines of JSON in a file", "publish", "path", publish_keys("file")},
      {"mqtt", "Messages to an MQTT broker", "publish", "address", publish_keys("mqtt")},
      {"kafka", "Messages to Kafka", "publish", "address", publish_keys("kafka")},
      {.name = "webhook",
       .help = "POST requests to a URL",
       .element = "publish",
       .main_key = "url",
       .keys = publish_keys("webhook"),
       .turn = OutputTurn::calls_webhook,
       .takes_only_events = true},
      {.name = "store",
       .help = "Events and counts in an SQLite file",
       .element = "store",
       .main_key = "path",
       .keys = store_keys(),
       .turn = OutputTurn::stores,
       .takes_only_events = true},
      {"video", "A video file, or a series of segments", "", "path", video_keys(), true},
      {"record", "The source's own video, in a series of files", "record", "path",
       find_element_class("record")->properties},
      {.name = "clip",
       .help = "The source's own video around each event",
       .element = "clip",
       .main_key = "path",
       .keys = find_element_class("clip")->properties,
       .turn = OutputTurn::writes_files,
       .takes_only_events = true,
       .event_file = &Event::clip,
       .loses = "clip"},
      {.name = "snapshot",
       .help = "A still image of each event",
       .element = "snapshot",
       .main_key = "path",
       .keys = find_element_class("snapshot")->properties,
       .needs_video = true,
       .turn = OutputTurn::writes_files,
       .takes_only_events = true,
       .event_file = &Event::snapshot},
      {"rtsp", "A stream that viewers connect to", "rtsp", "uri", find_element_class("rtsp")->properties,
       true},
      {.name = "window", .help = "A window on the desktop", .needs_video = true, .is_window = true},
  };
  return kinds;
}

const OutputKind& output_kind(std::string_view name) {
  static const OutputKind other;
  const auto found = std::ranges::find(output_kinds(), name.substr(0, name.find('-')), &OutputKind::name);
  return found != output_kinds().end() ? *found : other;
}

Output standard_output() {
  return {.kind = "json", .writer = Step{.kind = "publish", .name = "json"}, .name = "json"};
}

std::vector<Output> read_outputs(const Yaml* list, const std::vector<Step>& steps, Reader& reader) {
  if (list == nullptr || list->is_null()) return {};
  if (!list->is_list()) list->fail_expecting("a list of outputs, each after a dash");
  std::vector<Output> outputs;
  for (const Yaml& item : list->items) {
    std::vector<Step> default_steps;
    if (std::ranges::count(steps, "overlay", &Step::kind) == 0) {
      default_steps.push_back({.kind = "overlay", .name = "overlay", .where = item.where()});
    }
    reader.attempt([&] { outputs.push_back(read_output(item, default_steps, reader)); });
  }
  std::map<std::string, int> uses;
  for (Output& output : outputs) {
    const int use = ++uses[output.kind];
    output.name = use == 1 ? output.kind : message("{}-{}", output.kind, use);
  }
  return outputs;
}

void check_outputs(const Config& config, Reader& reader) {
  const std::map<fs::path, std::string> inputs = inputs_of(config);
  std::map<fs::path, const Output*> writers;
  std::set<std::string> rejected;
  const auto check_output = [&](const Source& source, const Output& output) {
    check(!source.is_audio() || !output.needs_video, "a pipeline with an audio step has no video");
    const bool is_served = output.kind == "rtsp" && output.writer;
    if (output.path.empty() && !is_served) return;
    const std::string target =
        is_served ? value_text(output.writer->properties.at("uri")) : output.path.string();
    if (!is_served) expect_writable(output.path, source.file().empty());
    const fs::path file = is_served ? fs::path(target) : file_identity(output.path);
    if (inputs.contains(file)) fail("{} would overwrite {}", target, inputs.at(file));
    const Output& first = *writers.emplace(file, &output).first->second;
    check(first.where == output.where, "{} is also written by the output at {}", target, first.where);
    // Each line of JSON and each row of a store names its stream, so several sources can share those files.
    // No two sources have an event id in common.
    check(&first == &output || output.kind == "json" || output.kind == "store" ||
              target.find("{event-id}") != std::string::npos,
          "several sources would write {}: put {{stream}} in the path", target);
  };
  for (const Source& source : config.sources) {
    for (const Step& step : source.steps) {
      if (!rejected.contains(step.where) && !reader.attempt([&] { expect_no_overwrite(step, inputs); }))
        rejected.insert(step.where);
    }
    for (const Output& output : source.outputs) {
      if (rejected.contains(output.where)) continue;
      const auto work = [&] {
        with_context([&] { return output.where; }, [&] { check_output(source, output); });
      };
      if (!reader.attempt(work)) rejected.insert(output.where);
    }
  }
}

}  // namespace ocellus::pipeline
