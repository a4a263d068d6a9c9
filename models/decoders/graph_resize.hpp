// For a model whose graph resizes its own input, so that its results refer to another size than the input's.
#pragma once

#include "models/decoders/decoders.hpp"

namespace ocellus {

/// Like make_decoder(), but allows for the resizing that the settings `graph-width`, `graph-height`,
/// `graph-resize` and `graph-align` describe. Only a model's metadata gives them.
DecoderPtr make_decoder_after_graph_resize(std::vector<Settings>& sections, ModelOutputs outputs);

}  // namespace ocellus
