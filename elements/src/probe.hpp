#pragma once

#include <stop_token>

#include "elements/base/element.hpp"
#include "elements/src/settings.hpp"

namespace ocellus {

/// Opens the source once, and describes its stream from the first frames. Throws if none comes.
Answer probe_source(SourceSettings settings, const std::stop_token& stop);

}  // namespace ocellus
