// The keys `events` and `sources`, which every output has.
#pragma once

#include "ocellus/api.h"
#include "ocellus/results.hpp"
#include "pipeline/config/outputs.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

const std::vector<Property>& output_filter_keys();

/// Reads the keys from an output's value. If the output's element has no `events` property of its own, a
/// `select` step is added for it, so the output's steps must have been read.
void read_output_filters(const Yaml& value, const OutputKind& kind, Output& output, Reader& reader);
/// Records an error for each name in an output's `sources` that is not one of `names`.
void check_source_filters(const std::vector<Output>& outputs, const std::vector<std::string>& names,
                          Reader& reader);
/// Removes the outputs whose `sources` leave this source out.
void apply_source_filters(Source& source);
/// Whether the output writes this camera-down or camera-up event.
bool takes_camera_event(const Output& output, const FrameResults& results);

}  // namespace pipeline
}  // namespace ocellus
