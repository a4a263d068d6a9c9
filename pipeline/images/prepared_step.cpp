#include "pipeline/images/prepared_step.hpp"

#include <utility>

#include "elements/base/contract.hpp"
#include "elements/support/placeholders.hpp"
#include "models/support/text.hpp"
#include "ocellus/pipeline.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {
namespace {

/// These are for the counts that a live source keeps in its state folder.
bool needs_pipeline(std::string_view property) {
  return property == "state" || property == "state-key" || property == "reset";
}

PropertyValue read_property(const ElementClass& type, const std::string& name, const std::string& text) {
  const Property* const property = type.property(name);
  if (property == nullptr) {
    std::vector<std::string> known;
    for (const Property& each : type.properties) {
      if (!needs_pipeline(each.name) && each.name != "model") known.push_back(each.name);
    }
    fail("unknown property '{}': {}", name, suggestion(name, known));
  }
  check(name != "model", "'model' is given twice");
  check(!needs_pipeline(name), "'{}' has no effect outside a pipeline, as no counts are saved", name);
  using Kind = Property::Kind;
  const bool is_structured = property->kind == Kind::list || property->kind == Kind::structured;
  return property->read(is_structured ? Yaml::parse(text, name)
                                      : Yaml{.kind = Yaml::Kind::scalar,
                                             .scalar = text,
                                             .source = std::make_shared<const std::string>(name)},
                        {});
}

}  // namespace

PreparedStep::PreparedStep(const std::string& element, PropertyValues initial, const StepProperties& given)
    : values(std::move(initial)) {
  const ForkGuard guard;
  start_gstreamer();
  type = find_element_class(element);
  check(type != nullptr, "the plugin has no element ocellus{}", element);
  for (const auto& [name, text] : given) values[name] = read_property(*type, name, text);
  try {
    setup = type->check(values);
  } catch (const Error&) {
    detail::rethrow_as([](const Error& error) { return with_class_names(error.what()); }, {});
  }
  const Contract contract = contract_of(*type, values, setup);
  for (const Mismatch& mistake : contract.mistakes) fail("{}", mistake.text);
  if (!contract.needs.empty()) needs_objects_for = contract.needs.front().property;
  for (const Need& need : contract.needs) {
    if (need.kind == ResultKind::objects)
      object_classes.insert(object_classes.end(), need.names.begin(), need.names.end());
  }
}

PropertyValue PreparedStep::value_of(const std::string& name) const {
  const auto given = values.find(name);
  return given != values.end() ? given->second : type->property(name)->initial;
}

std::string with_class_names(std::string text) {
  text = substitute(text, "use ocellusclassify", "use a Classifier");
  text = substitute(text, "put ocellustrack", "put a Tracker");
  const std::size_t advice = text.find("use ocellusdetect");
  return advice == std::string::npos ? text : text.substr(0, advice) + "use a Detector";
}

}  // namespace ocellus
