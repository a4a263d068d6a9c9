#include "pipeline/config/steps.hpp"

#include <algorithm>

#include "elements/support/diagnosis.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::vector<std::string> step_kinds() {
  std::vector<std::string> kinds{"gst", "function"};
  for (const ElementClass* element : step_classes()) kinds.emplace_back(element->info.name);
  return kinds;
}

Step read_step(const Yaml& item, Reader& reader) {
  const auto [key, settings] = entry_of(item, "a step");
  const std::vector<std::string> kinds = step_kinds();
  if (std::ranges::count(kinds, key.scalar) == 0) {
    key.fail(message("unknown step '{}': {}", key.scalar, suggestion(key.scalar, kinds)));
  }
  Step step{.kind = key.scalar, .name = key.scalar, .where = key.where(), .positions = {{"", key.where()}}};
  if (step.is_gst()) {
    step.launch = read_launch(settings, true);
    return step;
  }
  if (step.is_function()) {
    step.name = text_of(settings, "a function's name");
    return step;
  }
  if (!reader.attempt([&, &settings = settings] { read_properties(settings, step, reader, {"name"}); })) {
    step.where.clear();
  }
  if (const Yaml* name = settings.is_map() ? settings.find("name") : nullptr)
    step.name = text_of(*name, "a name");
  return step;
}

}  // namespace

std::vector<Step> read_steps(const Yaml& list, Reader& reader) {
  std::vector<Step> steps;
  if (list.is_null()) return steps;
  if (!list.is_list()) list.fail_expecting("a list of steps, each after a dash");
  for (const Yaml& item : list.items) {
    // A step that cannot be read keeps its place, so that later steps get no errors for its missing results.
    Step& step = steps.emplace_back(Step{.kind = "gst"});
    reader.attempt([&] { step = read_step(item, reader); });
  }
  return steps;
}

void check_functions(const Source& source, const std::vector<std::string>& functions, Reader& reader) {
  std::vector<std::string> unused = functions;
  for (const Step& step : source.steps) {
    if (!step.is_function()) continue;
    std::erase(unused, step.name);
    if (std::ranges::count(functions, step.name) > 0) continue;
    reader.add_error(message("{}: there is no function '{}': {}", step.where, step.name,
                             functions.empty() ? "a Python or C++ application passes it in `functions`"
                                               : suggestion(step.name, functions)));
  }
  for (const Output& output : source.outputs) {
    for (const Step& step : output.steps) {
      if (step.is_function())
        reader.add_error(
            message("{}: a function can be a step of `pipeline`, but not of an output", step.where));
    }
  }
  if (reader.error_count() > 0) return;
  for (const std::string& name : unused)
    reader.add_error(message("no step calls the function '{0}': add `- function: {0}` to `pipeline`", name));
}

std::vector<const ElementClass*> step_classes() {
  std::vector<const ElementClass*> classes = element_classes();
  for (const char* name : {"src", "record", "clip"}) std::erase(classes, find_element_class(name));
  return classes;
}

PropertyValue read_value(const Yaml& value, const Property& key, const Reader& reader) {
  const Yaml plain = expanded(value);
  const std::filesystem::path folder = is_written_path(key.name) ? reader.output_folder() : reader.folder();
  const bool takes_stream = key.kind == Property::Kind::path || key.kind == Property::Kind::model ||
                            key.name == "uri" || key.name == "url";
  with_context([&] { return value.where(); },
               [&] {
                 key.expect_known_placeholders(plain.scalar, folder,
                                               std::vector<std::string>(takes_stream ? 1 : 0, "stream"));
               });
  return key.read(plain, folder);
}

void note_positions(const Yaml& map, Step& step) {
  for (const Yaml& key : map.keys) step.positions[key.scalar] = key.where();
}

void read_values(const Yaml& map, const std::vector<Property>& keys, PropertyValues& values, Reader& reader,
                 std::vector<std::string> others) {
  for (const Property& key : keys) {
    if (std::ranges::count(others, key.name) == 0) others.push_back(key.name);
    if (const Yaml* value = map.find(key.name)) {
      reader.attempt([&] { values[key.name] = read_value(*value, key, reader); });
    }
  }
  reader.expect_keys(map, others);
}

void read_properties(const Yaml& map, Step& step, Reader& reader, const std::vector<std::string>& others) {
  note_positions(map, step);
  read_values(map, find_element_class(step.kind)->properties, step.properties, reader, others);
}

std::string read_launch(const Yaml& value, bool has_input) {
  std::string launch(trimmed(text_of(value, "GStreamer elements")));
  // GStreamer would parse a no-break space as part of a word, and silently ignore the property after it.
  if (g_regex_match_simple(R"(^(?:[^"]|"(?:\\.|[^"\\])*+")*?\x{A0})", launch.c_str(), {}, {})) {
    value.fail("gst: expected plain spaces, found a no-break space");
  }
  with_context([&] { return value.where() + ": gst"; }, [&] { expect_usable_launch(launch, has_input); });
  return launch;
}

void Step::fill_in_stream_name(const std::string& stream) {
  for (const std::string& key : file_properties()) {
    // The streams of an output share its retention, which goes by the pattern that they have in common.
    if (key == "path" && writes_series()) continue;
    properties[key] = substitute(value_text(properties[key]), "{stream}", escape_file_name(stream));
  }
  if (kind == "publish") properties.emplace("stream", stream);
  if (const auto uri = properties.find(kind == "publish" ? "url" : "uri"); uri != properties.end()) {
    g_autofree char* escaped = g_uri_escape_string(stream.c_str(), nullptr, FALSE);
    uri->second = substitute(value_text(uri->second), "{stream}", escaped);
  }
}

bool Step::writes_series() const {
  const Property* const path = is_element() ? find_element_class(kind)->property("path") : nullptr;
  return path != nullptr && std::ranges::count(path->placeholders, "date") > 0;
}

const std::string& Step::position_of(const std::string& key) const {
  const auto found = positions.find(positions.contains(key) ? key : "");
  return found != positions.end() ? found->second : where;
}

std::vector<std::string> Step::file_properties() const {
  std::vector<std::string> names;
  for (const auto& [name, value] : properties) {
    const Property::Kind type = find_element_class(kind)->property(name)->kind;
    if (type == Property::Kind::path || type == Property::Kind::model) names.push_back(name);
  }
  return names;
}

}  // namespace ocellus::pipeline
