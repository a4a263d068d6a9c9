#include "pipeline/steps.hpp"

#include <algorithm>

#include "elements/base/element.hpp"
#include "models/text/text.hpp"
#include "pipeline/launch.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::vector<std::string> step_kinds() {
  std::vector<std::string> kinds{"gst"};
  for (const ElementClass* element : element_classes()) kinds.emplace_back(element->info.name);
  return kinds;
}

Step read_step(const Yaml& item, Reader& reader) {
  const auto [key, settings] = entry_of(item, "a step");
  const std::vector<std::string> kinds = step_kinds();
  if (std::ranges::count(kinds, key.scalar) == 0) {
    key.fail(message("unknown step '{}': {}", key.scalar, suggestion(key.scalar, kinds)));
  }
  Step step{.kind = key.scalar, .name = key.scalar, .where = key.where()};
  if (step.is_raw()) {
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

void read_properties(const Yaml& map, Step& step, Reader& reader, const std::vector<std::string>& others,
                     const std::vector<std::string>& reserved) {
  const ElementClass& element = *find_element_class(step.kind);
  std::vector<std::string> known = others;
  for (const Property& property : element.properties) {
    if (std::ranges::count(reserved, property.name) > 0) continue;
    known.push_back(property.name);
    if (const Yaml* value = map.find(property.name)) {
      reader.attempt(
          [&] { step.properties[property.name] = property.read(expanded(*value), reader.folder()); });
    }
  }
  reader.expect_keys(map, known);
}

std::string read_launch(const Yaml& value, bool has_input) {
  std::string launch(trimmed(text_of(value, "GStreamer elements")));
  const std::string line = message("{}{} ! fakesink", has_input ? "fakesrc ! " : "", launch);
  with_context([&] { return value.where() + ": gst"; }, [&] { parse_launch(line); });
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
