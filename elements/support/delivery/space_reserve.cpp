#include "elements/support/delivery/space_reserve.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <exception>
#include <system_error>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::int64_t page_bytes = 4096;

std::int64_t reserve_size_for(const std::filesystem::path& folder) {
  constexpr std::uintmax_t usual_size = 8 << 20;
  // On a tiny disk, the reserve itself must not be what fills it.
  std::error_code ignored;
  return static_cast<std::int64_t>(std::min(usual_size, space(folder, ignored).capacity / 12));
}

/// One of SQLite's open files. Its own descriptor is used, because closing another would release its locks.
class OpenFile {
 public:
  OpenFile(const Database& database, int which) {
    sqlite3_file_control(database.handle(), "main", which, static_cast<void*>(&file_));
    check(file_ != nullptr && file_->pMethods != nullptr, "the database is not open");
  }

  std::int64_t size() const {
    sqlite3_int64 bytes = 0;
    file_->pMethods->xFileSize(file_, &bytes);
    return bytes;
  }

  void grow_to(sqlite3_int64 bytes) const {
    // SQLite allocates only if the file has a chunk size.
    set_chunk_size(page_bytes);
    file_->pMethods->xFileControl(file_, SQLITE_FCNTL_SIZE_HINT, &bytes);
  }

  /// A checkpoint cuts the database to its contents, rounded up to whole chunks. This makes that `bytes`.
  void keep_size(std::int64_t bytes) const {
    // A chunk's size is an int.
    const std::int64_t chunks = (bytes >> 30U) + 1;
    set_chunk_size(((bytes / page_bytes) + chunks - 1) / chunks * page_bytes);
  }

 private:
  void set_chunk_size(std::int64_t bytes) const {
    int size = static_cast<int>(bytes);
    file_->pMethods->xFileControl(file_, SQLITE_FCNTL_CHUNK_SIZE, &size);
  }

  sqlite3_file* file_ = nullptr;
};

/// A reserve that cannot be had costs nothing yet, and a write that fails for lack of it says why.
template <class Work>
void if_possible(const Work& work) noexcept {
  try {
    work();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace

SpaceReserve::SpaceReserve(std::shared_ptr<Database> database, std::filesystem::path folder)
    : database_(std::move(database)),
      folder_(std::move(folder)),
      size_(reserve_size_for(folder_)),
      log_size_(size_ / 2 / page_bytes * page_bytes) {
  if_possible([&] { database_->execute(message("PRAGMA journal_size_limit = {}", log_size_)); });
  database_->leave_unchanged_on_closing();
  const auto hook = [](void* self, sqlite3* /*connection*/, const char* /*schema*/, int log_pages) {
    static_cast<SpaceReserve*>(self)->after_commit(log_pages);
    return SQLITE_OK;
  };
  sqlite3_wal_hook(database_->handle(), hook, this);
  refill();
}

SpaceReserve::~SpaceReserve() {
  sqlite3_wal_hook(database_->handle(), nullptr, nullptr);
  if (database_->has_moved()) return;
  if_possible([&] {
    refill_file();
    const OpenFile log(*database_, SQLITE_FCNTL_JOURNAL_POINTER);
    const std::int64_t size = std::min(log.size(), log_size_);
    // If another process is using the log, emptying it is left to that one.
    database_->execute("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    database_->transaction([&] { log.grow_to(size); });
  });
}

void SpaceReserve::refill() noexcept {
  if_possible([&] {
    refill_file();
    refill_log();
  });
}

void SpaceReserve::after_commit(int log_pages) noexcept {
  if_possible([&] {
    refill_file();
    // The rest of the log is for the next transaction.
    if (log_pages * page_bytes >= log_size_ / 4) database_->execute("PRAGMA wal_checkpoint(PASSIVE)");
  });
}

void SpaceReserve::refill_file() {
  const std::int64_t content = database_->integer("PRAGMA page_count").value_or(0) * page_bytes;
  // The file grows and shrinks in steps.
  const std::int64_t step = ((size_ / 32 / page_bytes) + 1) * page_bytes;
  const std::int64_t wanted = (((content + size_) / step) + 1) * step;
  const OpenFile file(*database_, SQLITE_FCNTL_FILE_POINTER);
  if (file.size() < wanted && has_room_for(wanted - file.size())) file.grow_to(wanted);
  const std::int64_t size = std::clamp(file.size(), content, wanted);
  file.keep_size(size);
  unused_bytes_ = size - content + (database_->integer("PRAGMA freelist_count").value_or(0) * page_bytes);
}

void SpaceReserve::refill_log() {
  const OpenFile log(*database_, SQLITE_FCNTL_JOURNAL_POINTER);
  // Some file systems allocate by writing zeros, so no other process may write meanwhile.
  if (log.size() < log_size_ && has_room_for(log_size_ - log.size()))
    database_->transaction([&] { log.grow_to(log_size_); });
}

bool SpaceReserve::has_room_for(std::int64_t bytes) const {
  std::error_code ignored;
  return std::cmp_greater_equal(space(folder_, ignored).available, 2 * bytes);
}

}  // namespace ocellus
