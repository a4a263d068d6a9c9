// Reads and checks the `outputs` list of a pipeline file.
#pragma once

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

struct OutputKind {
  std::string name;
  std::string help;
  /// The Ocellus element that writes this output, or empty if standard GStreamer elements do.
  std::string element;
  /// The required key, which the short form sets: `json: FILE` means `json: {path: FILE}`. May be empty.
  std::string main_key;
  /// The keys of the long form, except `steps` and those of output_filter_keys(). They have `events` only if
  /// the element selects its events itself.
  std::vector<Property> keys;
  /// True if the output writes or shows pictures.
  bool needs_video = false;
};

const std::vector<OutputKind>& output_kinds();

/// The default output, which writes JSON to the standard output.
Output standard_output();
/// `list` may be null. `steps` are the pipeline's steps, which run before every output.
std::vector<Output> read_outputs(const Yaml* list, const std::vector<Step>& steps, Reader& reader);
/// Records an error for each output that would overwrite an input or another output, or cannot be written.
void check_outputs(const Config& config, Reader& reader);

}  // namespace pipeline
}  // namespace ocellus
