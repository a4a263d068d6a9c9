#pragma once

#include "ocellus/pipeline.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Wraps a buffer that is passing the pad, with its results, for the application's callback.
AnalysedFrame analysed_frame(GstPad* pad, GstBuffer* buffer);

}  // namespace pipeline
}  // namespace ocellus
