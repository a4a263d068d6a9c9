// The overlay's layout and colours.
#pragma once

#include "elements/overlay/text_renderer.hpp"

namespace ocellus {

/// Draws all of a frame's results, scaled to the frame's size. If `text_renderer` is null, no text is drawn.
void paint(const FrameResults& results, Canvas& canvas, TextRenderer* text_renderer);

}  // namespace ocellus
