// Sources as gst-launch lines. A stream runs the very line that can be printed, so the two cannot differ.
#pragma once

#include "elements/base/refs.hpp"
#include "pipeline/config.hpp"

namespace ocellus::pipeline {

/// The names of three elements that every line has: what reads and decodes, what takes its frames, and what
/// hands them to the outputs after the steps.
inline constexpr const char* source_name = "ocellus-source";
inline constexpr const char* decoded_name = "decoded";
inline constexpr const char* analysed_name = "analysed";

std::string launch_line(const Source& source);
std::string launch_line(const Step& step);
/// What writes raw video to a file of this kind. An unknown kind is an error.
std::string encoder_line(const std::filesystem::path& file);
/// The line as a shell command.
std::string launch_command(const Source& source);

/// Any mistake in the line is an error.
Ref<GstElement> parse_launch(const std::string& line);

}  // namespace ocellus::pipeline
