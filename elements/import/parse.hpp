// Parses one line of JSON results.
#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

/// The inverse of to_json(). Only `frame` and each object's box are required. If the line has no
/// `resolution`, the frame size is `width` by `height`. The line of a camera-down or camera-up event has no
/// `frame`, and gives -1.
FrameResults results_from_json(std::string_view line, int width, int height);
/// True if the line starts a JSON object but is not a whole one.
bool is_cut_short(std::string_view line);

}  // namespace ocellus
