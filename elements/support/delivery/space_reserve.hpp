// Disk space that the state database claims ahead of time, so that it can still be written when the disk is
// full.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "elements/support/delivery/database.hpp"

namespace ocellus {

/// Keeps a database's file and its write-ahead log longer than their contents. Space that lay in another file
/// would have to be freed first, and whatever has filled the disk would then take it. No function throws.
class SpaceReserve {
 public:
  /// The database must be in WAL mode, and lie in `folder`. This object takes over its checkpoints.
  SpaceReserve(std::shared_ptr<Database> database, std::filesystem::path folder);
  /// Empties the log, but keeps its space for the next process.
  ~SpaceReserve();
  SpaceReserve(const SpaceReserve&) = delete;
  SpaceReserve& operator=(const SpaceReserve&) = delete;

  /// Claims what is missing, if the disk has room for it.
  void refill() noexcept;
  /// How many bytes may be written before only half of the reserve is left.
  std::int64_t spare_bytes() const { return unused_bytes_ - (size_ / 2); }

 private:
  void after_commit(int log_pages) noexcept;
  /// These two throw if the database fails.
  void refill_file();
  void refill_log();
  /// Whether the disk can give that many bytes, and leave as many for the outputs.
  bool has_room_for(std::int64_t bytes) const;

  const std::shared_ptr<Database> database_;
  const std::filesystem::path folder_;
  /// The size of the full reserve in the database's file, and of the log.
  const std::int64_t size_;
  const std::int64_t log_size_;
  std::int64_t unused_bytes_ = 0;
};

}  // namespace ocellus
