// The decoders that applications bring.
#pragma once

#include "models/decoders/decoders.hpp"

namespace ocellus {

/// Gives the factory its context, and guards the pipeline against what the decoder throws or returns.
DecoderPtr make_registered_decoder(const DecoderFactory& factory, DecoderSetup& setup);

}  // namespace ocellus
