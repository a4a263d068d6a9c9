#pragma once

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Finds where the HTTP monitor's web page may take frames: the name of an element whose frames have passed
/// every `redact` step of the source, or "" if the frames that go to the outputs already have. If outputs
/// redact in different ways, this adds an output of the kind "monitor" to the source, which applies all of
/// their redactions.
std::string make_redacted_branch(Source& source);

}  // namespace ocellus::pipeline
