// Marks a buffer whose standard metas (GstVideoRegionOfInterestMeta and GstAnalyticsRelationMeta) are stale:
// dropped by an element, or no longer matching the pixels. The mark is a meta of its own, because attaching
// results would make this buffer the reference for source coordinates (see geometry.hpp).
#pragma once

#include <gst/gst.h>

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

bool has_analytics_meta(GstBuffer* buffer);
/// True if the buffer has an analytics meta or a region-of-interest meta.
bool has_standard_metas(GstBuffer* buffer);

/// `place` says where it happened, as in "after rotate". The buffer must be writable.
void mark_stale_metas(GstBuffer* buffer, const std::string& place);
/// Returns that place, or "" if the buffer has no mark.
std::string cause_of_stale_metas(GstBuffer* buffer);

}  // namespace ocellus
