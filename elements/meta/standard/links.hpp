// Which standard meta stands for which of our objects. Export and import both note it on the buffer, so that
// neither makes a second copy of an object, in whatever order they come.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <map>
#include <optional>

namespace ocellus {

/// Names a standard meta in a way that outlasts copies of its buffer.
struct MetaId {
  enum class Kind : std::uint8_t { region, detection };

  Kind kind = Kind::region;
  int id = 0;
  /// How many earlier regions have the same id, as many elements leave them all at 0.
  int repeat = 0;
  auto operator<=>(const MetaId&) const = default;
};

/// The `region_id` of each meta's object.
using MetaLinks = std::map<MetaId, int>;

/// Those of a writable buffer. They go wherever its results go.
MetaLinks& meta_links(GstBuffer* buffer);
std::optional<MetaId> linked_meta(const MetaLinks& links, int region_id, MetaId::Kind kind);

}  // namespace ocellus
