// Marks a buffer whose standard metas are lost, or no longer match its pixels. The mark is a meta of its own,
// because attaching results would make this buffer the source's picture.
#pragma once

#include <gst/gst.h>

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

bool has_analytics_meta(GstBuffer* buffer);
/// True for a region meta too.
bool has_standard_metas(GstBuffer* buffer);

/// `place` says where it happened, as in "after rotate". The buffer must be writable.
void mark_stale_metas(GstBuffer* buffer, const std::string& place);
/// Returns that place, or "" if the buffer has no mark.
std::string cause_of_stale_metas(GstBuffer* buffer);

}  // namespace ocellus
