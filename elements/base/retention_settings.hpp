// The properties of every element that deletes what it wrote once that is too old or takes too much room.
#pragma once

#include "elements/base/property.hpp"
#include "elements/support/files/retention.hpp"

namespace ocellus {

struct RetentionSettings : RetentionLimits {
  static void properties(PropertyTable<RetentionSettings>& table) {
    table
        .add("keep", &RetentionSettings::keep, "Delete what is older than this many seconds; 0 sets no limit")
        .in(Unit::seconds)
        .range(0, 4e9);
    table
        .add("max-size", &RetentionSettings::max_size,
             "Delete the oldest while all streams together take more than this many bytes; 0 sets no limit")
        .in(Unit::bytes)
        .range(0, 1e18);
    table
        .add("min-free", &RetentionSettings::min_free,
             "Delete the oldest while the disk has fewer than this many bytes free; 0 sets no limit")
        .in(Unit::bytes)
        .range(0, 1e18);
  }
};

}  // namespace ocellus
