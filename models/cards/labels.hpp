// Reads class labels from cards and from label files.
#pragma once

#include "models/support/yaml.hpp"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Converts any form of labels to a list. `value` is a list, a map from 0, 1, ... to names, `coco`, or the
/// name of a file in `folder`.
Yaml label_list(const Yaml& value, const std::filesystem::path& folder);
/// Reads one label per line, without trimming, or lines that start with the class's number. A .yaml or .json
/// file holds a list or a map, either at the top level or under `names`.
Yaml read_label_file(const std::filesystem::path& path);

/// Returns the labels without the spaces around each one, and without empty lines at the end.
Labels class_names(const Yaml& list);
/// Like class_names(), but an empty label stays, even at the end.
Labels optional_names(const Yaml& list);
/// Like class_names(), for the alphabet of a text recogniser: a line of only spaces is the space character.
Labels characters(const Yaml& list);

}  // namespace ocellus
