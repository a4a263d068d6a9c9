// Custom decoders, which applications add with register_decoder().
#pragma once

#include "models/decoders/decoders.hpp"

namespace ocellus {

/// Calls the factory, and wraps its decoder so that exceptions and invalid results cannot break the pipeline.
DecoderPtr make_registered_decoder(const DecoderFactory& factory, DecoderSetup& setup);

}  // namespace ocellus
