// Sources as gst-launch lines. A stream runs the very line that can be printed, so the two cannot differ.
#pragma once

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// The names of three elements that every line has: what reads and decodes, what takes its frames, and what
/// hands them to the outputs after the steps.
inline constexpr const char* source_name = "ocellus-source";
inline constexpr const char* decoded_name = "decoded";
inline constexpr const char* analysed_name = "analysed";
/// How many frames that an application has pushed may wait in front of the steps.
inline constexpr int max_pushed_frames = 4;
/// The last of a source's raw elements.
inline constexpr const char* raw_end_name = "ocellus-raw-end";
/// The name of the element of a step, in an output's branch or before them. A branch's last is what writes.
std::string step_name(std::optional<std::size_t> branch, std::size_t index);
/// The name of the capsfilter in front of a video output's encoder. A picture has none.
std::string encoder_filter_name(std::size_t branch);

std::string launch_line(const Source& source);
std::string launch_line(const Step& step);
/// The line as a shell command.
std::string launch_command(const Source& source);

}  // namespace pipeline
}  // namespace ocellus
