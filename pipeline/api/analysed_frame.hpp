#pragma once

#include "ocellus/pipeline.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Wraps a buffer that is passing the pad, with its results, for the application's callback.
AnalysedFrame analysed_frame(GstPad* pad, GstBuffer* buffer);
/// The same for a function among the steps, which gets the results in the buffer's own pixels.
AnalysedFrame frame_between_steps(GstPad* pad, GstBuffer* buffer);

}  // namespace pipeline
}  // namespace ocellus
