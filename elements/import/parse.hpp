#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

/// The reverse of to_json(). It needs `frame`, and for each object a box; the rest may be left out. A line
/// with no `resolution` is taken to be `width` by `height`.
FrameResults results_from_json(std::string_view line, int width, int height);

}  // namespace ocellus
