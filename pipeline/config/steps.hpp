// Steps as YAML gives them. What is allowed comes from the plugin's own elements and their properties.
#pragma once

#include "elements/base/element.hpp"
#include "ocellus/api.h"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// A step with a mistake in it has no `where`, and is not tried.
std::vector<Step> read_steps(const Yaml& list, Reader& reader);
/// The elements that can be steps.
std::vector<const ElementClass*> step_classes();
/// Sets values from a map. The keys in `others` are allowed too, and left to the caller.
void read_values(const Yaml& map, const std::vector<Property>& keys, PropertyValues& values, Reader& reader,
                 std::vector<std::string> others);
/// The same for a step's properties.
void read_properties(const Yaml& map, Step& step, Reader& reader,
                     const std::vector<std::string>& others = {});
/// Raw elements, in gst-launch's syntax, that give an output and, with `has_input`, take one.
std::string read_launch(const Yaml& value, bool has_input);

}  // namespace pipeline
}  // namespace ocellus
