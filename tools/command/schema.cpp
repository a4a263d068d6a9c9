// `ocellus schema`: generates the JSON Schema of pipeline files from the tables that `ocellus check` uses.
#include <nlohmann/json.hpp>

#include "elements/base/plugin_loader.hpp"
#include "pipeline/config/output_filters.hpp"
#include "pipeline/config/outputs.hpp"
#include "pipeline/config/sources.hpp"
#include "pipeline/config/steps.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {
namespace {

using Json = nlohmann::json;

Json reference(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }
Json any_of(const std::vector<Json>& forms) { return {{"anyOf", forms}}; }
Json string_schema(const std::string& help) { return {{"type", "string"}, {"description", help}}; }
Json list_of(const Json& item) { return {{"type", {"array", "null"}}, {"items", item}}; }

Json map_with(const Json& keys) {
  return {{"type", {"object", "null"}}, {"properties", keys}, {"additionalProperties", false}};
}

Json values_of(const Property& property) {
  using enum Property::Kind;
  const auto or_variable = [](const Json& form) { return any_of({form, reference("variable")}); };
  if (property.unit != Unit::none) {
    const char* const pattern = property.unit == Unit::seconds ? R"(^[0-9.]+ *(ms|s|m|min|h|d|w)$)"
                                                               : R"(^[0-9.]+ *([kKmMgGtT]i?)?[bB]$)";
    const double maximum = property.unit == Unit::seconds ? property.maximum : 0;
    return any_of({{{"type", "number"}, {"minimum", property.minimum}, {"maximum", maximum}},
                   {{"type", "string"}, {"pattern", pattern}},
                   reference("variable")});
  }
  switch (property.kind) {
    case flag: return or_variable({{"type", "boolean"}});
    case integer:
    case number:
      return or_variable({{"type", property.kind == integer ? "integer" : "number"},
                          {"minimum", property.minimum},
                          {"maximum", property.maximum}});
    case choice: return or_variable({{"enum", property.choices}});
    case list: return any_of({reference("word"), {{"type", "array"}, {"items", reference("word")}}});
    case structured: return Json::object();
    default: return any_of({reference("word")});
  }
}

Json keys_of(const std::vector<Property>& properties) {
  Json keys = Json::object();
  for (const Property& property : properties) {
    Json& key = keys[property.name] = values_of(property);
    key["description"] = property.help;
    if (property.initial == PropertyValue("") || property.initial == PropertyValue(Property::unset)) continue;
    std::visit([&](const auto& initial) { key["default"] = initial; }, property.initial);
  }
  return keys;
}

/// Returns the schema of a list item that is either one of `words`, or a map with exactly one of `keys`.
Json entry(const std::vector<std::string>& words, const Json& keys) {
  Json map = map_with(keys);
  map.update({{"type", "object"}, {"minProperties", 1}, {"maxProperties", 1}});
  return any_of({{{"enum", words}}, map});
}

Json step_schema() {
  std::vector<std::string> words;
  Json kinds{{"gst", string_schema("Other elements, in gst-launch syntax")},
             {"function", string_schema("The name of a function of the application that runs this file")}};
  for (const ElementClass* element : pipeline::step_classes()) {
    Json keys = keys_of(element->properties);
    keys["name"] = string_schema("The name by which a source's `set` refers to this step");
    kinds[element->info.name] = map_with(keys);
    kinds[element->info.name]["description"] = element->info.description;
    words.emplace_back(element->info.name);
  }
  return entry(words, kinds);
}

Json output_schema() {
  std::vector<std::string> words;
  Json kinds;
  for (const pipeline::OutputKind& kind : pipeline::output_kinds()) {
    Json keys = keys_of(pipeline::output_filter_keys());
    keys.update(keys_of(kind.keys));
    if (!pipeline::Output{.kind = kind.name}.is_copy()) keys["steps"] = list_of(reference("step"));
    if (kind.name == "record") keys.erase("events");
    Json form = map_with(keys);
    if (kind.main_key.empty()) {
      words.push_back(kind.name);
    } else {
      form.update({{"type", "object"}, {"required", Json::array({kind.main_key})}});
      form = any_of({string_schema("Short form: the value of " + kind.main_key), form});
    }
    form["description"] = kind.help;
    kinds[kind.name] = form;
  }
  return entry(words, kinds);
}

/// Returns the schema of a source's `set` key, which overrides steps' settings. It can check only the steps
/// that keep their default name, because a custom name does not show which kind of step it is.
Json overrides_schema() {
  Json steps{{"type", {"object", "null"}},
             {"description", "Settings that this source overrides, by step name"}};
  for (const ElementClass* element : pipeline::step_classes()) {
    steps["properties"][element->info.name] =
        any_of({map_with(keys_of(element->properties)),
                {{"type", "boolean"}, {"description", "false leaves the step out"}},
                reference("variable")});
  }
  return steps;
}

Json source_schema() {
  const Json address = string_schema("A URI, a device, a file, a folder or a glob");
  Json push = any_of({{{"enum", pipeline::push_choices()}}, reference("variable")});
  push["description"] = "An application pushes the frames. A push blocks when the queue is full, unless live";
  const auto long_form = [](const std::string& main_key, const Json& main) {
    Json keys = keys_of(pipeline::source_keys(main_key));
    keys[main_key] = main;
    keys["set"] = reference("set");
    Json form = map_with(keys);
    form.update({{"type", "object"}, {"required", Json::array({main_key})}});
    return form;
  };
  return any_of({address, long_form("uri", address),
                 long_form("gst", string_schema("Elements that produce raw video or audio")),
                 long_form("push", push)});
}

Json file_schema() {
  Json schema = map_with({
      {"version", {{"const", 1}}},
      {"sources",
       {{"type", {"object", "null"}},
        {"maxProperties", pipeline::Config::max_sources},
        {"additionalProperties", source_schema()}}},
      {"pipeline", list_of(reference("step"))},
      {"outputs", list_of(output_schema())},
      {"timezone", string_schema("The time zone of schedules, {date} and reports, such as Europe/London")},
      {"state", {{"type", "string"}, {"description", "The folder for what has to outlast the process"}}},
  });
  schema.update({{"$schema", "http://json-schema.org/draft-07/schema#"},
                 {"title", "Ocellus pipeline"},
                 {"type", "object"},
                 {"required", Json::array({"pipeline"})},
                 {"patternProperties", {{"^x-", true}}}});
  schema["definitions"] = {{"step", step_schema()},
                           {"set", overrides_schema()},
                           {"word", {{"type", {"string", "number", "boolean"}}}},
                           {"variable", {{"type", "string"}, {"pattern", R"(\$\{.+\})"}}}};
  return schema;
}

}  // namespace

Command schema_command() {
  return {"schema", "Print the JSON Schema of pipeline files, for editors", {}, [] {
            start_gstreamer();
            fmt::print("{}\n", file_schema().dump(2));
            return success;
          }};
}

}  // namespace ocellus::command
