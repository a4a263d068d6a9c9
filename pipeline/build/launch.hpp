// Turns a source's configuration into a gst-launch line. The same line is run and printed, so the printed
// pipeline always matches the real one.
#pragma once

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// The names of three elements that every line has: the element or bin that reads and decodes, the converter
/// in front of the steps, and the tee that feeds the outputs.
inline constexpr const char* source_name = "ocellus-source";
inline constexpr const char* decoded_name = "decoded";
inline constexpr const char* analysed_name = "analysed";
/// How many frames that an application has pushed may wait in front of the steps.
inline constexpr int max_pushed_frames = 4;
/// The name of the identity element that follows the elements of a `gst` source.
inline constexpr const char* gst_source_end_name = "ocellus-raw-end";
/// The name of a step's element. `branch` is an output's number, or none for the steps before the outputs.
/// In a branch, the index after the last step names the element that writes the output.
std::string step_name(std::optional<std::size_t> branch, std::size_t index);
/// The name of the capsfilter in front of a video output's encoder. A still image has none.
std::string encoder_filter_name(std::size_t branch);

std::string launch_line(const Source& source);
std::string launch_line(const Step& step);
/// The source's line as a gst-launch-1.0 command, quoted for the shell.
std::string launch_command(const Source& source);

}  // namespace pipeline
}  // namespace ocellus
