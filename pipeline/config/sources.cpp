#include "pipeline/config/sources.hpp"

#include "elements/base/element.hpp"
#include "elements/base/reconnection.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/file_glob.hpp"
#include "pipeline/config/steps.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string file_uri(const std::filesystem::path& path) {
  g_autofree char* uri = g_filename_to_uri(std::filesystem::absolute(path).c_str(), nullptr, nullptr);
  return uri;
}

/// Returns the source with its URI set. If the address is a folder or a glob, returns one source per file.
std::vector<Source> with_address(Source source, const std::string& address,
                                 const std::filesystem::path& folder) {
  if (address.starts_with("/dev/video") || address.starts_with("/dev/v4l/")) {
    source.uri = "v4l2://" + address;
  } else if (address.find("://") != std::string::npos && gst_uri_is_valid(address.c_str())) {
    source.uri = address;
  } else if (const std::vector<MatchedFile> found = expand_folder_or_glob(folder, address, source.is_audio());
             !found.empty()) {
    std::vector<Source> sources;
    for (const MatchedFile& file : found) {
      Source& each = sources.emplace_back(source);
      each.name += "-" + file.name;
      each.uri = file_uri(file.path);
      each.is_from_glob = true;
    }
    return sources;
  } else {
    source.uri = file_uri(folder / address);
  }
  PropertyValues values = source.properties;
  values["uri"] = source.uri;
  find_element_class("src")->check(values);
  return {source};
}

std::vector<Source> read_address(const Yaml& value, Source source, const LoadOptions& options,
                                 const Reader& reader) {
  const Yaml* launch = value.is_map() ? value.find("gst") : nullptr;
  const Yaml* uri = value.is_map() ? value.find("uri") : &value;
  const Yaml* push = value.is_map() ? value.find("push") : nullptr;
  if (std::ranges::count(std::array{launch, uri, push}, nullptr) != 2)
    value.fail("expected one of `uri`, `gst` and `push` in a source");
  if (push != nullptr) {
    source.push = expanded(*push).choice(push_choices()) == 0 ? Push::recorded : Push::live;
    if (options.allows_push) return {source};
    push->fail(message("only an application can push frames; to run it from here, add --source {}=URI",
                       source.name));
  }
  if (launch != nullptr) {
    source.launch = read_launch(*launch, false);
    return {source};
  }
  const std::string address = text_of(*uri, "a URI or a path");
  return with_context([&] { return uri->where(); },
                      [&] { return with_address(source, address, reader.folder()); });
}

Step& find_step(const Yaml& name, Source& source) {
  std::vector<Step*> found;
  std::vector<std::string> names;
  for (Step* step : source.all_steps()) {
    if (step->is_gst()) continue;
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

void read_step_overrides(const Yaml& map, Source& source, Reader& reader) {
  if (!map.is_map() && !map.is_null()) map.fail_expecting("a map from step names to their settings");
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    reader.attempt([&] {
      Step& step = find_step(map.keys[i], source);
      const bool clean = reader.attempt([&] { read_properties(map.items[i], step, reader); });
      step.where = clean && !step.where.empty() ? map.keys[i].where() : "";
    });
  }
}

void fill_in_stream_name(Source& source) {
  const std::string name = escape_file_name(source.name);
  const auto fill = [&](Step& step) {
    for (const std::string& key : step.file_properties())
      step.properties[key] = substitute(value_text(step.properties[key]), "{stream}", name);
    if (step.kind == "publish") step.properties.emplace("stream", source.name);
    if (const auto uri = step.properties.find("uri"); uri != step.properties.end()) {
      g_autofree char* escaped = g_uri_escape_string(source.name.c_str(), nullptr, FALSE);
      uri->second = substitute(value_text(uri->second), "{stream}", escaped);
    }
  };
  for (Step* step : source.all_steps()) fill(*step);
  for (Output& output : source.outputs) {
    output.path = substitute(output.path, "{stream}", name);
    if (output.writer) fill(*output.writer);
  }
}

/// `value` is the source's entry in the file, and `given` is its address from LoadOptions::sources. One of
/// them may be null.
std::vector<Source> read_source(Source source, const Yaml* value, const std::string* given,
                                const std::string& where, const LoadOptions& options, Reader& reader) {
  if (value != nullptr && value->is_map()) {
    const auto has = [&](const char* key) { return given == nullptr && value->find(key) != nullptr; };
    const char* const main_key = has("gst") ? "gst" : has("push") ? "push" : "uri";
    read_values(*value, source_keys(main_key), source.properties, reader, {"uri", "gst", "push", "set"});
    if (const Yaml* own = value->find("set"))
      reader.attempt([&] { read_step_overrides(*own, source, reader); });
  }
  // Keep a source whose address is invalid, so that its steps and outputs are still checked.
  std::vector<Source> sources{source};
  reader.attempt([&] {
    const std::string& name = source.name;
    check(!name.empty() && g_utf8_validate_len(name.data(), name.size(), nullptr),
          "{}: expected a source's name in UTF-8, found '{}'", where, name);
    sources = given == nullptr
                  ? read_address(*value, source, options, reader)
                  : with_context([&] { return where; }, [&] { return with_address(source, *given, ""); });
  });
  return sources;
}

}  // namespace

std::vector<Property> source_keys(std::string_view main_key) {
  if (main_key == "push") return {};
  PropertyTable<Reconnection> table;
  Reconnection::properties(table);
  std::vector<Property> keys = main_key == "gst" ? table.rows : find_element_class("src")->properties;
  std::erase_if(keys, [](const Property& key) {
    return key.name == "uri" || key.name == "launch" || key.name == "media";
  });
  return keys;
}

std::vector<Source> read_sources(const Yaml& map, Source common, const LoadOptions& options, Reader& reader) {
  if (!map.is_map() && !map.is_null()) map.fail_expecting("a map from names to sources");
  std::map<std::string, std::string> given;
  std::vector<std::string> names;
  for (const Yaml& key : map.keys) names.push_back(key.scalar);
  for (const auto& [name, address] : options.sources) {
    check(given.emplace(name, address).second, "the source '{}' is given twice", name);
    if (map.find(name) == nullptr) names.push_back(name);
  }
  const auto expect_count = [&](std::size_t count) {
    if (count > 0 && count <= Config::max_sources) return;
    map.fail(message("expected from 1 to {} sources, found {}", Config::max_sources, count));
  };
  expect_count(names.size());

  std::vector<Source> sources;
  std::set<std::string> taken;
  for (const std::string& name : names) {
    const Yaml* value = map.find(name);
    const std::string* address = given.contains(name) ? &given[name] : nullptr;
    const std::string where = address != nullptr ? message("source '{}'", name) : value->where();
    common.name = name;
    for (Source& source : read_source(common, value, address, where, options, reader)) {
      if (!taken.insert(source.name).second) {
        reader.add_error(message("{}: two sources would be called '{}'", where, source.name));
      }
      fill_in_stream_name(sources.emplace_back(std::move(source)));
    }
    expect_count(sources.size());
  }
  return sources;
}

}  // namespace ocellus::pipeline
