#include "pipeline/config/sources.hpp"

#include "elements/base/element.hpp"
#include "elements/base/reconnection.hpp"
#include "elements/support/calendar.hpp"
#include "elements/support/passwords.hpp"
#include "elements/support/picture_folder.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/file_glob.hpp"
#include "pipeline/config/output_filters.hpp"
#include "pipeline/config/steps.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::string file_uri(const std::filesystem::path& path) {
  g_autofree char* uri = g_filename_to_uri(std::filesystem::absolute(path).c_str(), nullptr, nullptr);
  return uri;
}

bool is_camera_device(const std::string& address) {
  return address.starts_with("/dev/video") || address.starts_with("/dev/v4l/");
}

bool is_uri(const std::string& address) {
  return address.find("://") != std::string::npos && gst_uri_is_valid(address.c_str());
}

std::string uri_of(const std::string& address, const std::filesystem::path& folder) {
  if (is_camera_device(address)) return "v4l2://" + address;
  return is_uri(address) ? address : file_uri(folder / address);
}

/// Adds the source's `record-uri` to its properties, as a URI.
void read_record_uri(const Yaml& value, Source& source, const Reader& reader) {
  if (source.files) value.fail("record-uri: a folder's files have no second stream");
  PropertyValues values = source.properties;
  values[source.uri.empty() ? "launch" : "uri"] = source.uri.empty() ? source.launch : source.uri;
  values["record-uri"] = uri_of(text_of(value, "a URI or a path"), reader.folder());
  with_context([&] { return value.where(); }, [&] { find_element_class("src")->check(values); });
  source.properties["record-uri"] = values["record-uri"];
}

/// Whether an entry of `sources` may be anything but files. That includes an address whose variable is not
/// set.
bool may_be_camera(const Yaml& value) {
  if (value.is_map() && (value.find("gst") != nullptr || value.find("push") != nullptr)) return true;
  const Yaml* uri = value.is_map() ? value.find("uri") : &value;
  if (uri == nullptr || !uri->is_scalar()) return false;
  try {
    const std::string address = expanded(*uri).scalar;
    return is_camera_device(address) || (is_uri(address) && !gst_uri_has_protocol(address.c_str(), "file"));
  } catch (const Error&) {
    return true;
  }
}

Source read_address(const Yaml& value, Source source, const LoadOptions& options, const Reader& reader) {
  const Yaml* launch = value.is_map() ? value.find("gst") : nullptr;
  const Yaml* uri = value.is_map() ? value.find("uri") : &value;
  const Yaml* push = value.is_map() ? value.find("push") : nullptr;
  if (std::ranges::count(std::array{launch, uri, push}, nullptr) != 2)
    value.fail("expected one of `uri`, `gst` and `push` in a source");
  if (push != nullptr) {
    source.push = expanded(*push).choice(push_choices()) == 0 ? Push::recorded : Push::live;
    if (options.allows_push) return source;
    push->fail(message("only an application can push frames; to run it from here, add --source {}=URI",
                       source.name));
  }
  if (launch != nullptr) {
    source.launch = read_launch(*launch, false);
    return source;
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

/// Converts the time to UTC, as ocellussrc does not know the site's time zone.
void read_start_time(const Yaml& value, Source& source) {
  source.properties.erase("start-time");
  const Yaml text = expanded(value);
  if (!text.is_scalar() || text.scalar.empty()) return;
  source.properties["start-time"] =
      with_context([&] { return value.where() + ": start-time"; },
                   [&] { return utc_text(parse_start_time(text.scalar, TimeZone(source.timezone))); });
}

/// Whether an address from LoadOptions::sources is the one that the source's entry has.
bool is_own_address(const std::string& given, const Yaml& value, const Reader& reader) {
  const Yaml* const uri = value.find("uri");
  if (uri == nullptr || !uri->is_scalar()) return false;
  try {
    const Source own{.uri = uri_of(expanded(*uri).scalar, reader.folder())};
    const Source other{.uri = uri_of(given, "")};
    std::error_code ignored;
    return own.uri == other.uri || equivalent(own.file(), other.file(), ignored);
  } catch (const Error&) {
    return false;
  }
}

void leave_out(const Step& step, const Yaml& name, Source& source) {
  const bool was_audio = source.is_audio();
  std::vector<std::vector<Step>*> lists{&source.steps};
  for (Output& output : source.outputs) lists.push_back(&output.steps);
  for (std::vector<Step>* steps : lists) {
    const auto found = std::ranges::find_if(*steps, [&](const Step& each) { return &each == &step; });
    if (found != steps->end()) steps->erase(found);
  }
  if (was_audio && !source.is_audio())
    name.fail(message("'{}' cannot be left out, as no other step takes the source's sound", name.scalar));
}

/// Reads `true` or `false` in the place of a step's settings.
bool is_wanted(const Yaml& value) {
  const Yaml word = expanded(value);
  try {
    return word.boolean();
  } catch (const Error&) {
    word.fail_expecting("the step's settings, or false to leave it out");
  }
}

/// Whether `name` is a kind of step, and the source has none of that kind or name.
bool is_absent_kind(const std::string& name, Source& source) {
  return std::ranges::any_of(step_classes(),
                             [&](const ElementClass* each) { return each->info.name == name; }) &&
         std::ranges::none_of(source.all_steps(),
                              [&](const Step* step) { return step->kind == name || step->name == name; });
}

void read_step_overrides(const Yaml& map, Source& source, Reader& reader) {
  if (!map.is_map() && !map.is_null()) map.fail_expecting("a map from step names to their settings");
  for (std::size_t i = 0; i < map.keys.size(); ++i) {
    reader.attempt([&] {
      if (map.items[i].is_scalar() && is_absent_kind(map.keys[i].scalar, source) && !is_wanted(map.items[i]))
        return;
      Step& step = find_step(map.keys[i], source);
      if (map.items[i].is_scalar()) {
        if (!is_wanted(map.items[i])) leave_out(step, map.keys[i], source);
        return;
      }
      if (step.is_function()) map.items[i].fail_expecting("false, as a function has no settings");
      const bool clean = reader.attempt([&] { read_properties(map.items[i], step, reader); });
      // An empty `where` marks a step with an error, which later checks skip.
      step.where = clean && !step.where.empty() ? map.keys[i].where() : "";
    });
  }
}

void fill_in_stream_name(Source& source) {
  for (Step* step : source.all_steps()) step->fill_in_stream_name(source.name);
  for (Output& output : source.outputs) {
    output.path = substitute(output.path, "{stream}", escape_file_name(source.name));
    if (output.writer) output.writer->fill_in_stream_name(source.name);
  }
  // An output's elements cannot ask the source for its URI.
  const bool is_dated_launch = !source.launch.empty() && source.properties.contains("start-time");
  if (source.file().empty() && !source.uri.starts_with("http") && !is_dated_launch) return;
  std::string recording = without_passwords(is_dated_launch ? source.launch : source.uri);
  if (source.properties.contains("sequence") && !source.file().empty())
    recording = file_uri(source.file().parent_path());
  for (Step* step : source.steps_with("recording")) step->properties.emplace("recording", recording);
}

/// `value` is the source's entry in the file, and `given` is its address from LoadOptions::sources. One of
/// them may be null.
Source read_source(Source source, const Yaml* value, const std::string* given, const LoadOptions& options,
                   Reader& reader) {
  if (value != nullptr && value->is_map()) {
    const auto has = [&](const char* key) { return given == nullptr && value->find(key) != nullptr; };
    const char* const main_key = has("gst") ? "gst" : has("push") ? "push" : "uri";
    read_values(*value, source_keys(main_key), source.properties, reader, {"uri", "gst", "push", "set"});
    if (const Yaml* time = value->find("start-time")) reader.attempt([&] { read_start_time(*time, source); });
    if (given != nullptr && !is_own_address(*given, *value, reader)) {
      source.properties.erase("start-time");
      if (std::error_code ignored; !std::filesystem::is_directory(*given, ignored))
        source.properties.erase("sequence");
    }
    // This is read after the address, unless that is replaced, when it would show another scene.
    source.properties.erase("record-uri");
    if (const Yaml* own = value->find("set"))
      reader.attempt([&] { read_step_overrides(*own, source, reader); });
  }
  // Keep a source whose address is invalid, so that its steps and outputs are still checked.
  reader.attempt([&] {
    const std::string& name = source.name;
    check(!name.empty() && g_utf8_validate_len(name.data(), name.size(), nullptr),
          "{}: expected a source's name in UTF-8, found '{}'", source.where, name);
    source = given == nullptr ? read_address(*value, source, options, reader)
                              : with_context([&] { return source.where; },
                                             [&] { return with_address(source, *given, ""); });
    check(source.stream_count() <= 1 || !source.properties.contains("start-time"),
          "{}: start-time is the time of one recording, but '{}' has {} files", source.where, name,
          source.stream_count());
    const Yaml* const second = given == nullptr && value->is_map() ? value->find("record-uri") : nullptr;
    if (second != nullptr && !source.is_pushed()) read_record_uri(*second, source, reader);
  });
  source.stands_in_for_camera =
      given != nullptr && value != nullptr && !source.file().empty() && may_be_camera(*value);
  apply_source_filters(source);
  if (!source.files) fill_in_stream_name(source);
  return source;
}

}  // namespace

Source with_address(Source source, const std::string& address, const std::filesystem::path& folder) {
  source.uri = uri_of(address, folder);
  if (const auto rate = source.properties.find("sequence");
      rate != source.properties.end() && rate->second == PropertyValue(0.0))
    source.properties.erase(rate);
  if (!is_camera_device(address) && !is_uri(address) && !source.properties.contains("sequence")) {
    if (std::optional<FileList> files = expand_folder_or_glob(folder, address, source.is_audio())) {
      source.files = std::make_shared<const FileList>(std::move(*files));
      source.uri = file_uri(source.files->folder());
    }
  }
  PropertyValues values = source.properties;
  values["uri"] = source.uri;
  find_element_class("src")->check(values);
  // A sequence goes by its first picture, so that it is a file like any other recording.
  if (source.properties.contains("sequence") && is_directory(source.file()))
    source.uri = file_uri(pictures_in_order(source.file()).front());
  return source;
}

Source Source::stream(std::size_t index) const {
  Source source = *this;
  if (!files) return source;
  source.files = nullptr;
  source.name = name_of_file(index);
  source.uri = file_uri(files->folder() / files->path(index));
  source.folder_name = name;
  source.file_in_folder = printable_file_name(files->path(index));
  fill_in_stream_name(source);
  return source;
}

std::vector<Property> source_keys(std::string_view main_key) {
  if (main_key == "push") return {};
  PropertyTable<Reconnection> reconnection;
  Reconnection::properties(reconnection);
  std::vector<Property> keys = find_element_class("src")->properties;
  std::erase_if(keys, [&](const Property& key) {
    if (main_key != "gst") return key.name == "uri" || key.name == "launch" || key.name == "media";
    return key.name != "fps" && key.name != "start-time" && key.name != "record-uri" &&
           std::ranges::count(reconnection.rows, key.name, &Property::name) == 0;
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
  if (names.empty() || names.size() > Config::max_sources)
    map.fail(message("expected from 1 to {} sources, found {}", Config::max_sources, names.size()));

  check_source_filters(common.outputs, names, reader);
  std::vector<Source> sources;
  for (const std::string& name : names) {
    const Yaml* value = map.find(name);
    const std::string* address = given.contains(name) ? &given[name] : nullptr;
    common.where = address != nullptr ? message("source '{}'", name) : value->where();
    common.name = name;
    sources.push_back(read_source(common, value, address, options, reader));
  }
  return sources;
}

}  // namespace ocellus::pipeline
