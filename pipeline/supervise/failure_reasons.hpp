// The text that tells a user why a source's pipeline failed.
#pragma once

#include "pipeline/build/source_pipeline.hpp"

namespace ocellus::pipeline {

/// Throws an Error unless the source's file, if it has one, can be read. Call it before the outputs are
/// opened, so that a mistyped path does not wipe earlier results.
void expect_readable_file(const Source& source);
/// The likeliest reason why a source stopped, with its address in front: a truncated file, `symptom`, or the
/// lack of any frame. It is empty if the source simply reached its end.
std::string source_failure(const Source& source, const std::string& symptom, bool gave_frames);
/// The reason for an error message from the source's reader.
std::string reader_failure(const Source& source, const SourcePipeline& pipeline, GstMessage* error,
                           bool gave_frames);
/// The reason for an error message from a step or an output.
std::string element_failure(const SourcePipeline& pipeline, GstMessage* error);

}  // namespace ocellus::pipeline
