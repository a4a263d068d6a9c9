#pragma once

#include <gst/gst.h>

#include <functional>

namespace ocellus {

/// Calls `callback` once the buffer and all copies of it have been released, in whichever thread does that.
void call_after_release(GstBuffer* writable_buffer, std::function<void()> callback);

}  // namespace ocellus
