// The tables of a store, which is the SQLite file of a site's events and counts. docs/store.md describes
// them.
#pragma once

#include "elements/support/delivery/database.hpp"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// The length of a row of the table `counts`. Every time zone's offset is a multiple of it.
inline constexpr std::int64_t count_milliseconds = 900'000;

/// A row of the table `events`.
struct StoredEvent {
  /// When the event was raised, in milliseconds since the Unix epoch.
  std::int64_t time = 0;
  std::string stream;
  Event event;
  /// -1 if the event has no frame.
  std::int64_t frame = -1;
  std::string run;
  std::string file;
};

/// Opens a store for writing. It is created if need be, and brought to this version's schema.
std::unique_ptr<Database> open_store_to_write(const std::filesystem::path& path);
/// Opens a store without changing it, or creating any file.
std::unique_ptr<Database> open_store_to_read(const std::filesystem::path& path);
/// Throws if the file is another program's database, or a newer Ocellus's store. A file that is missing or
/// cannot be read passes, because that must not keep a site's other outputs from starting.
void expect_usable_store(const std::filesystem::path& path);

/// The file that SQLite keeps beside the database: `suffix` is "-wal" or "-shm".
std::filesystem::path side_file(const std::filesystem::path& path, const char* suffix);

}  // namespace ocellus
