#include "pipeline/config/steps.hpp"

#include <algorithm>

#include "elements/support/diagnosis.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::vector<std::string> step_kinds() {
  std::vector<std::string> kinds{"gst"};
  for (const ElementClass* element : step_classes()) kinds.emplace_back(element->info.name);
  return kinds;
}

Step read_step(const Yaml& item, Reader& reader) {
  const auto [key, settings] = entry_of(item, "a step");
  const std::vector<std::string> kinds = step_kinds();
  if (std::ranges::count(kinds, key.scalar) == 0) {
    key.fail(message("unknown step '{}': {}", key.scalar, suggestion(key.scalar, kinds)));
  }
  Step step{.kind = key.scalar, .name = key.scalar, .where = key.where()};
  if (step.is_gst()) {
    step.launch = read_launch(settings, true);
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
  for (const Yaml& item : list.items) reader.attempt([&] { steps.push_back(read_step(item, reader)); });
  return steps;
}

std::vector<const ElementClass*> step_classes() {
  std::vector<const ElementClass*> classes = element_classes();
  std::erase(classes, find_element_class("src"));
  return classes;
}

void read_values(const Yaml& map, const std::vector<Property>& keys, PropertyValues& values, Reader& reader,
                 std::vector<std::string> others) {
  for (const Property& key : keys) {
    others.push_back(key.name);
    if (const Yaml* value = map.find(key.name)) {
      const std::filesystem::path folder =
          is_written_path(key.name) ? reader.output_folder() : reader.folder();
      reader.attempt([&] { values[key.name] = key.read(expanded(*value), folder); });
    }
  }
  reader.expect_keys(map, others);
}

void read_properties(const Yaml& map, Step& step, Reader& reader, const std::vector<std::string>& others) {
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

std::vector<std::string> Step::file_properties() const {
  std::vector<std::string> names;
  for (const auto& [name, value] : properties) {
    const Property::Kind type = find_element_class(kind)->property(name)->kind;
    if (type == Property::Kind::path || type == Property::Kind::model) names.push_back(name);
  }
  return names;
}

}  // namespace ocellus::pipeline
