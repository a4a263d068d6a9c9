#pragma once

#include "models/support/yaml.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// A list from any way to give labels: a list, a map from 0, 1, ... to names, `coco`, or a file in `folder`.
Yaml label_list(const Yaml& value, const std::filesystem::path& folder);
/// One label a line, as they stand. A .yaml or .json file holds a list or a map, bare or under `names`.
Yaml read_label_file(const std::filesystem::path& path);

/// Without the spaces around each name and the empty lines at the end.
Labels class_names(const Yaml& list);
/// The same, but a line of only spaces is the character space.
Labels characters(const Yaml& list);

}  // namespace ocellus
