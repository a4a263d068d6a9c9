// Turns a source's configuration into chains: lists of GStreamer elements that are linked one after another.
#pragma once

#include "elements/support/launch/chain.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// The names of three elements that every source has: the one that reads and decodes, the converter in front
/// of the steps, and the sink at their end.
inline constexpr const char* source_name = "ocellus-source";
inline constexpr const char* decoded_name = "decoded";
inline constexpr const char* analysed_name = "analysed";
/// How many frames that an application has pushed may wait in front of the steps.
inline constexpr int max_pushed_frames = 4;

/// The name of a step's element. `output` is an output's number, or none for the steps before the outputs. In
/// an output, the index after the last step names the element that writes it.
OCELLUS_PRIVATE std::string step_name(std::optional<std::size_t> output, std::size_t index);
/// The name of the capsfilter in front of a video output's encoder. A still image has none.
std::string encoder_filter_name(std::size_t output);

/// The element of a step. It is not for a `gst` step, which the user writes in gst-launch syntax.
ElementSpec step_element(const Step& step);
/// The elements from the reader (ocellussrc or appsrc) through the last step.
Chain analysis_chain(const Source& source);
/// The sink that follows analysis_chain().
ElementSpec analysis_sink(const Source& source);
/// The steps and the final element of the source's output with this number. `output` may be a copy of that
/// output with another file name. A live source's video is written so that it plays even after a kill.
Chain output_chain(const Source& source, std::size_t number, const Output& output, bool is_live);

/// Creates a chain's elements in `bin`, and returns the first. It adds probes that keep the coordinates of
/// results right if a `gst` step scales, crops or flips the picture.
Ref<GstElement> build_steps(GstElement* bin, const Chain& chain);

}  // namespace ocellus::pipeline
