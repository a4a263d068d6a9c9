// An element's checked properties and loaded models, for the classes that run it with no pipeline.
#pragma once

#include <any>
#include <string>

#include "elements/base/element.hpp"
#include "ocellus/tracker.hpp"

namespace ocellus {

struct PreparedStep {
  /// `given` replaces the `initial` values of the same names. Any mistake throws.
  PreparedStep(const std::string& element, PropertyValues initial, const StepProperties& given);

  /// The property's value, or else its default.
  PropertyValue value_of(const std::string& name) const;

  const ElementClass* type = nullptr;
  PropertyValues values;
  /// What ElementClass::check() returned.
  std::any setup;
  /// The property that makes the step look at the objects of an earlier one, or empty.
  std::string needs_objects_for;
  /// The names in its `object-class`, and in those of its zones.
  Labels object_classes;
};

/// Replaces the elements' names in a message with those of our classes.
std::string with_class_names(std::string text);

}  // namespace ocellus
