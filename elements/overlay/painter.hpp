#pragma once

#include "elements/overlay/text_renderer.hpp"

namespace ocellus {

/// Draws all of a frame's results, at a size that suits the frame. With no lettering, there is no text.
void paint(const FrameResults& results, Canvas& canvas, Lettering* lettering);

}  // namespace ocellus
