// Records which standard meta (a GstVideoRegionOfInterestMeta, or a detection in a GstAnalyticsRelationMeta)
// corresponds to which Ocellus object. Export and import both keep these links on the buffer, so that neither
// duplicates an object, in whatever order they run.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <map>
#include <optional>

namespace ocellus {

/// Identifies a standard meta. Unlike a pointer, it stays valid when the buffer is copied.
struct MetaId {
  enum class Kind : std::uint8_t { region, detection };

  Kind kind = Kind::region;
  int id = 0;
  /// The number of earlier regions with the same id. Many elements leave every id at 0.
  int repeat = 0;
  auto operator<=>(const MetaId&) const = default;
};

/// Maps each standard meta to the `region_id` of its object.
using MetaLinks = std::map<MetaId, int>;

/// Returns the links of a writable buffer. They are copied wherever its results are copied.
MetaLinks& meta_links(GstBuffer* buffer);
std::optional<MetaId> linked_meta(const MetaLinks& links, int region_id, MetaId::Kind kind);

}  // namespace ocellus
