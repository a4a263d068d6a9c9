// Reads the `sources` map of a pipeline file.
#pragma once

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// The values of `push`.
inline std::vector<std::string> push_choices() { return {"recorded", "live"}; }

/// The optional keys of a source, except `set`. They depend on `main_key`, which is "uri", "gst" or "push".
std::vector<Property> source_keys(std::string_view main_key);
/// Each source starts as a copy of `common`, which holds the steps and outputs that all sources share.
std::vector<Source> read_sources(const Yaml& map, Source common, const LoadOptions& options, Reader& reader);

}  // namespace pipeline
}  // namespace ocellus
