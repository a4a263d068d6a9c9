#pragma once

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

struct OutputKind {
  std::string name;
  std::string help;
  /// The element of ours that writes it, if one does.
  std::string element;
  /// The key that the short form gives, which is required. Empty if there is none.
  std::string main_key;
  /// Those of the long form, but for `steps`.
  std::vector<Property> keys;
  bool shows_pictures = false;
};

const std::vector<OutputKind>& output_kinds();

/// JSON on the standard output.
Output standard_output();
/// The list may be null. `steps` are those that come before them all.
std::vector<Output> read_outputs(const Yaml* list, const std::vector<Step>& steps, Reader& reader);
/// Notes each output that would overwrite an input or another output, or that cannot be written.
void check_outputs(const Config& config, Reader& reader);

}  // namespace pipeline
}  // namespace ocellus
