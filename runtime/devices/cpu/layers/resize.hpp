#pragma once

#include "runtime/ops/resize.hpp"

namespace ocellus::cpu {

/// Whether an axis of this size comes out as it went in.
bool leaves_alone(const op::ResizeTaps& taps, std::int64_t size);

}  // namespace ocellus::cpu
