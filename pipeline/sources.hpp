#pragma once

#include "ocellus/api.h"
#include "pipeline/config.hpp"
#include "pipeline/reader.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// The keys of a source's long form, but for `uri`, `gst` and `set`. One of raw elements has fewer.
std::vector<Property> source_keys(bool is_raw);
/// Each starts as a copy of `common`.
std::vector<Source> read_sources(const Yaml& map, Source common, const LoadOptions& options, Reader& reader);

}  // namespace pipeline
}  // namespace ocellus
