// Marks a buffer whose standard metas no longer match its pixels. The mark is a meta of its own, because
// attaching results would make this buffer the source's picture.
#pragma once

#include <gst/gst.h>

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// `element` is the kind of element that has moved the pixels. The buffer must be writable.
void mark_stale_metas(GstBuffer* buffer, const std::string& element);
/// Returns that element, or "" if the buffer has no mark.
std::string cause_of_stale_metas(GstBuffer* buffer);

}  // namespace ocellus
