// Decides which output deletes next when several keep space free on one disk: the one with the oldest data.
// Without this, each would delete at once, and an output with small files would soon have none left.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// One output's place in the process-wide order.
class DiskTurns {
 public:
  DiskTurns() = default;
  DiskTurns(const DiskTurns&) = delete;
  DiskTurns& operator=(const DiskTurns&) = delete;
  ~DiskTurns() { keep_only({}); }

  /// Notes the time of this output's oldest data on the disk, in nanoseconds since the Unix epoch. Returns
  /// true if the output should delete that now: `available` is under its `min_free`, and no other output of
  /// which that is true has older data there.
  bool is_next(dev_t disk, std::int64_t oldest, double min_free, double available) const;
  /// Notes that this output has nothing to delete on any other disk.
  void keep_only(const std::set<dev_t>& disks) const;
};

}  // namespace ocellus
