#include "pipeline/config.hpp"

#include <gst/gst.h>

#include <algorithm>

#include "elements/base/element.hpp"
#include "models/text/text.hpp"
#include "pipeline/launch.hpp"
#include "pipeline/outputs.hpp"
#include "pipeline/startup.hpp"
#include "pipeline/steps.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

bool is_uri(const std::string& address) {
  return address.find("://") != std::string::npos && gst_uri_is_valid(address.c_str());
}

/// `path` is what the address means if it is not a URI.
std::string uri_of(const std::string& address, const std::filesystem::path& path) {
  if (address.starts_with("/dev/video") || address.starts_with("/dev/v4l/")) return "v4l2://" + address;
  if (is_uri(address)) {
    g_autofree char* protocol = gst_uri_get_protocol(address.c_str());
    check(gst_uri_protocol_is_supported(GST_URI_SRC, protocol), "no GStreamer element here reads {}://",
          protocol);
    return address;
  }
  g_autofree char* uri = g_filename_to_uri(std::filesystem::absolute(path).c_str(), nullptr, nullptr);
  return uri;
}

void read_address(const Yaml& value, Source& source, const Reader& reader) {
  const Yaml* launch = value.is_map() ? value.find("gst") : nullptr;
  const Yaml* uri = value.is_map() ? value.find("uri") : &value;
  if ((launch == nullptr) == (uri == nullptr)) value.fail("expected either `uri` or `gst` in a source");
  if (launch != nullptr) {
    source.launch = read_launch(*launch, false);
    return;
  }
  const std::string address = text_of(*uri, "a URI or a path");
  source.uri =
      with_context([&] { return uri->where(); }, [&] { return uri_of(address, reader.folder() / address); });
}

/// Those of the outputs too.
std::vector<Step*> all_steps(Source& source) {
  std::vector<Step*> steps;
  for (Step& step : source.steps) steps.push_back(&step);
  for (Output& output : source.outputs) {
    for (Step& step : output.steps) steps.push_back(&step);
  }
  return steps;
}

Step& step_called(const Yaml& name, Source& source) {
  std::vector<Step*> found;
  std::vector<std::string> names;
  for (Step* step : all_steps(source)) {
    if (step->is_raw()) continue;
    names.push_back(step->name);
    if (step->name == name.scalar) found.push_back(step);
  }
  if (found.empty())
    name.fail(message("there is no step '{}': {}", name.scalar, suggestion(name.scalar, names)));
  if (found.size() > 1) {
    name.fail(message("{} steps are called '{}': give each a `name` of its own", found.size(), name.scalar));
  }
  return *found.front();
}

void read_own_settings(const Yaml& map, Source& source, Reader& reader) {
  if (!map.is_map() && !map.is_null()) map.fail_expecting("a map from step names to their settings");
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    reader.attempt([&] {
      Step& step = step_called(map.keys[i], source);
      const bool clean = reader.attempt([&] { read_properties(map.items[i], step, reader); });
      step.where = clean && !step.where.empty() ? map.keys[i].where() : "";
    });
  }
}

/// A stream's name as one part of a path. Different names stay different.
std::string file_name_of(const std::string& stream) {
  std::string name;
  for (const char each : stream) {
    const bool special = each == '/' || each == '%' || g_ascii_iscntrl(each) || (each == '.' && name.empty());
    name += special ? message("%{:02X}", each) : std::string(1, each);
  }
  return name;
}

void fill_in_stream_name(Source& source) {
  const auto filled = [name = file_name_of(source.name)](std::string path) {
    constexpr std::string_view mark = "{stream}";
    for (std::size_t at = 0; (at = path.find(mark, at)) != std::string::npos; at += name.size()) {
      path.replace(at, mark.size(), name);
    }
    return path;
  };
  for (Output& output : source.outputs) output.path = filled(output.path);
  for (Step* step : all_steps(source)) {
    for (const std::string& key : step->file_properties()) {
      step->properties[key] = filled(value_text(step->properties[key]));
    }
  }
}

void expect_stream_name(const std::string& name) {
  check(!name.empty() && g_utf8_validate_len(name.data(), name.size(), nullptr),
        "expected a source's name in UTF-8, found '{}'", name);
}

/// Each starts as a copy of `common`.
std::vector<Source> read_sources(const Yaml& map, const Source& common, const LoadOptions& options,
                                 Reader& reader) {
  if (!map.is_map() && !map.is_null()) map.fail_expecting("a map from names to sources");
  std::map<std::string, std::string> given;
  for (const auto& [name, address] : options.sources) {
    check(given.emplace(name, address).second, "the source '{}' is given twice", name);
  }
  std::vector<std::string> names;
  for (const Yaml& key : map.keys) names.push_back(key.scalar);
  for (const auto& [name, address] : options.sources) {
    if (map.find(name) == nullptr) names.push_back(name);
  }
  if (names.empty() || names.size() > Config::max_sources) {
    map.fail(message("expected from 1 to {} sources, found {}", Config::max_sources, names.size()));
  }

  std::vector<Source> sources;
  for (const std::string& name : names) {
    Source& source = sources.emplace_back(common);
    source.name = name;
    const Yaml* value = map.find(name);
    const auto where = [&] { return given.contains(name) ? message("source '{}'", name) : value->where(); };
    reader.attempt([&] {
      with_context(where, [&] {
        expect_stream_name(name);
        if (given.contains(name)) source.uri = uri_of(given[name], given[name]);
      });
      if (!given.contains(name)) read_address(*value, source, reader);
    });
    if (value != nullptr && value->is_map()) {
      reader.expect_keys(*value, {"uri", "gst", "set"});
      if (const Yaml* own = value->find("set"))
        reader.attempt([&] { read_own_settings(*own, source, reader); });
    }
    fill_in_stream_name(source);
  }
  return sources;
}

void try_steps(Config& config, const LoadOptions& options, Reader& reader) {
  std::set<std::string> tried;
  for (Source& source : config.sources) {
    for (const Step* step : all_steps(source)) {
      if (step->is_raw() || step->where.empty() || !tried.insert(launch_line(*step)).second) continue;
      const auto work = [&] {
        const auto model = step->properties.find("model");
        if (options.prepare_model && model != step->properties.end())
          options.prepare_model(value_text(model->second));
        config.loaded.push_back(find_element_class(step->kind)->check(step->properties));
      };
      reader.attempt([&] { with_context([&] { return message("{}: {}", step->where, step->name); }, work); });
    }
  }
}

void expect_one_medium(const Source& source) {
  if (!source.is_sound()) return;
  for (const Step& step : source.steps) {
    if (step.is_raw() || step.where.empty()) continue;
    const Media media = find_element_class(step.kind)->info.media;
    check(media == Media::sound || media == Media::any,
          "{}: '{}' takes video, but another step takes sound: use two files", step.where, step.kind);
  }
}

}  // namespace

bool Source::is_sound() const {
  return std::ranges::any_of(steps, [](const Step& step) {
    return !step.is_raw() && find_element_class(step.kind)->info.media == Media::sound;
  });
}

std::filesystem::path Source::file() const {
  g_autofree char* path = g_filename_from_uri(uri.c_str(), nullptr, nullptr);
  return path != nullptr ? path : "";
}

Config load_config(const std::filesystem::path& path, const LoadOptions& options) {
  start_gstreamer();
  const Yaml root = Yaml::load(path);
  if (!root.is_map()) root.fail_expecting("a map with `sources`, `pipeline` and `outputs`");
  Reader reader(path);
  reader.expect_keys(root, {"version", "sources", "pipeline", "outputs"});
  // The rest of a later version's file would mean something else.
  if (const Yaml* version = root.find("version"); version != nullptr && version->integer() != 1) {
    version->fail_expecting("version 1");
  }

  Source common;
  reader.attempt([&] { common.steps = read_steps(root.at("pipeline"), reader); });
  reader.attempt([&] { common.outputs = read_outputs(root.find("outputs"), common.steps, reader); });
  reader.attempt([&] { expect_one_medium(common); });

  Config config;
  const Yaml no_sources{.source = root.source, .line = root.line, .column = root.column};
  const Yaml* sources = root.find("sources");
  reader.attempt([&] {
    config.sources = read_sources(sources != nullptr ? *sources : no_sources, common, options, reader);
  });
  check_outputs(config, reader);
  try_steps(config, options, reader);
  reader.throw_mistakes();
  return config;
}

}  // namespace ocellus::pipeline
