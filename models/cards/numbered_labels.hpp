// Reads label files whose lines start with the class's number, as Frigate's and Coral's do.
#pragma once

#include <optional>

#include "models/support/yaml.hpp"

namespace ocellus {

/// `lines` is a list of a text file's lines. If they are numbered, returns the labels by class, with its
/// number for each class that has no line. Returns nothing if the numbers are part of the labels, as in "30
/// km/h".
std::optional<Yaml> labels_of_numbered_lines(const Yaml& lines);

}  // namespace ocellus
