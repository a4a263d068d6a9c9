// Reads steps from YAML. The allowed steps and keys are the plugin's elements and their properties.
#pragma once

#include "elements/base/element.hpp"
#include "ocellus/api.h"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// A step with an invalid property gets an empty `where`, which excludes it from later checks.
std::vector<Step> read_steps(const Yaml& list, Reader& reader);
/// Records an error unless the `function` steps and the application's `functions` match.
void check_functions(const Source& source, const std::vector<std::string>& functions, Reader& reader);
/// The elements that can be steps.
std::vector<const ElementClass*> step_classes();
/// Reads one value, with its ${NAME} variables expanded. Fails on a {placeholder} that nothing fills in.
PropertyValue read_value(const Yaml& value, const Property& key, const Reader& reader);
/// Records where the keys of a map were written. Any other value has none.
void note_positions(const Yaml& map, Step& step);
/// Sets values from a map. The keys in `others` are allowed too, and left to the caller.
void read_values(const Yaml& map, const std::vector<Property>& keys, PropertyValues& values, Reader& reader,
                 std::vector<std::string> others);
/// Calls read_values() for the properties of a step's element.
void read_properties(const Yaml& map, Step& step, Reader& reader,
                     const std::vector<std::string>& others = {});
/// Reads and checks the value of a `gst` key: elements in gst-launch syntax. They must be linkable to a
/// downstream element and, with `has_input`, to an upstream one.
std::string read_launch(const Yaml& value, bool has_input);

}  // namespace pipeline
}  // namespace ocellus
