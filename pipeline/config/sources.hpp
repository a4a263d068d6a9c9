#pragma once

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// The values of `push`.
inline std::vector<std::string> push_choices() { return {"recorded", "live"}; }

/// The keys that may stand beside `set` and this one of `uri`, `gst` and `push`.
std::vector<Property> source_keys(std::string_view main_key);
/// Each starts as a copy of `common`.
std::vector<Source> read_sources(const Yaml& map, Source common, const LoadOptions& options, Reader& reader);

}  // namespace pipeline
}  // namespace ocellus
