// The overlay's layout and colours.
#pragma once

#include "elements/meta/redactions.hpp"
#include "elements/overlay/text_renderer.hpp"

namespace ocellus {

/// Draws all of a frame's results, scaled to the frame's size. If `text_renderer` is null, no text is drawn.
/// What has been redacted gets no attributes. Returns where the other objects' attributes were written.
std::vector<WrittenText> paint(const FrameResults& results, const Geometry& geometry,
                               const Redactions& redactions, Canvas& canvas, TextRenderer* text_renderer);

/// Tints the blocks that incremental inference computed.
void paint_blocks(const FrameResults& results, Canvas& canvas);

}  // namespace ocellus
