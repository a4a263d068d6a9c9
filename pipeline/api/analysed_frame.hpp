#pragma once

#include "ocellus/pipeline.hpp"

namespace ocellus::pipeline {

/// The frame that is passing the pad.
AnalysedFrame analysed_frame(GstPad* pad, GstBuffer* buffer);

}  // namespace ocellus::pipeline
