#include "elements/support/store/schema.hpp"

#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <thread>

#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;

/// "OCEL" in ASCII.
constexpr std::int64_t application_id = 0x4f43454c;

/// The schema's version is the number of these scripts that have been applied. To change the schema, append a
/// script; never edit one that has been released.
///
/// Each index follows time, so a write touches only last pages, however large the store is. The triggers keep
/// `counts` equal to the sum of `events`, so an event that is ignored or deleted is not counted.
constexpr std::array store_migrations{R"(
CREATE TABLE events (
  event_id TEXT NOT NULL UNIQUE,
  time INTEGER NOT NULL,
  stream TEXT NOT NULL,
  type TEXT NOT NULL,
  label TEXT NOT NULL DEFAULT '',
  class TEXT NOT NULL DEFAULT '',
  direction TEXT,
  zone TEXT,
  count INTEGER,
  track_id INTEGER,
  confidence REAL,
  duration REAL,
  snapshot TEXT,
  clip TEXT,
  frame INTEGER,
  run TEXT,
  file TEXT,
  recording TEXT,
  analysed INTEGER
);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_age ON events (coalesce(analysed, time));

CREATE TABLE counts (
  time INTEGER NOT NULL,
  stream TEXT NOT NULL,
  zone TEXT NOT NULL,
  class TEXT NOT NULL,
  "in" INTEGER NOT NULL,
  "out" INTEGER NOT NULL,
  PRIMARY KEY (time, stream, zone, class)
) WITHOUT ROWID;

CREATE TRIGGER count_event AFTER INSERT ON events WHEN new.type IN ('enter', 'exit', 'cross') BEGIN
  INSERT INTO counts VALUES (new.time - new.time % 900000, new.stream, new.label, new.class,
                             new.type = 'enter' OR new.direction IS 'in',
                             new.type = 'exit' OR new.direction IS 'out')
    ON CONFLICT DO UPDATE SET "in" = "in" + excluded."in", "out" = "out" + excluded."out";
END;
CREATE TRIGGER uncount_event AFTER DELETE ON events WHEN old.type IN ('enter', 'exit', 'cross') BEGIN
  UPDATE counts SET "in" = "in" - (old.type = 'enter' OR old.direction IS 'in'),
                    "out" = "out" - (old.type = 'exit' OR old.direction IS 'out')
    WHERE (time, stream, zone, class) = (old.time - old.time % 900000, old.stream, old.label, old.class);
  DELETE FROM counts
    WHERE (time, stream, zone, class) = (old.time - old.time % 900000, old.stream, old.label, old.class)
      AND "in" = 0 AND "out" = 0;
END;
CREATE TRIGGER recount_event AFTER UPDATE OF time ON events WHEN old.type IN ('enter', 'exit', 'cross') BEGIN
  UPDATE counts SET "in" = "in" - (old.type = 'enter' OR old.direction IS 'in'),
                    "out" = "out" - (old.type = 'exit' OR old.direction IS 'out')
    WHERE (time, stream, zone, class) = (old.time - old.time % 900000, old.stream, old.label, old.class);
  DELETE FROM counts
    WHERE (time, stream, zone, class) = (old.time - old.time % 900000, old.stream, old.label, old.class)
      AND "in" = 0 AND "out" = 0;
  INSERT INTO counts VALUES (new.time - new.time % 900000, new.stream, new.label, new.class,
                             new.type = 'enter' OR new.direction IS 'in',
                             new.type = 'exit' OR new.direction IS 'out')
    ON CONFLICT DO UPDATE SET "in" = "in" + excluded."in", "out" = "out" + excluded."out";
END;

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE cameras (stream TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE recordings (
  stream TEXT NOT NULL,
  recording TEXT NOT NULL,
  start INTEGER NOT NULL,
  analysed INTEGER NOT NULL,
  content TEXT NOT NULL DEFAULT '',
  PRIMARY KEY (stream, recording)
) WITHOUT ROWID;
)"};

struct Identity {
  std::int64_t application = 0;
  std::int64_t version = 0;
  bool has_tables = false;

  static Identity of(Database& database) {
    Identity identity;
    database.query(
        "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version",
        {},
        [&](const Database::Row& row) { identity = {row.integer(0), row.integer(1), row.integer(2) != 0}; });
    return identity;
  }

  bool is_empty() const { return application == 0 && version == 0 && !has_tables; }

  void expect_ours(const fs::path& path) const {
    check(is_empty() || (application == application_id && version > 0),
          "{} is a database, but not a store of Ocellus", path.string());
    check(version <= std::ssize(store_migrations),
          "{} was written by a newer Ocellus (its schema is version {}, and this one knows {}): upgrade, or "
          "use "
          "another file",
          path.string(), version, store_migrations.size());
  }
};

/// Keeps processes from creating one store at the same time. It does without the lock if that stays taken,
/// since any program may lock a folder.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder) : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    for (int attempt = 0; attempt < 300; ++attempt) {
      if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  ~FolderLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_;
};

/// A store that is being written has a log. Without one, an ordinary reader would create it, which fails in a
/// read-only folder, and elsewhere leaves files that the writer may not own.
std::unique_ptr<Database> open_unchanged(const fs::path& path) {
  std::error_code ignored;
  const bool has_log = exists(side_file(path, "-wal"), ignored);
  return std::make_unique<Database>(path, has_log ? Database::Access::read : Database::Access::immutable);
}

void migrate_store(Database& database, const fs::path& path) {
  database.transaction([&] {
    // Another process may have done it in the meantime.
    const Identity identity = Identity::of(database);
    identity.expect_ours(path);
    for (auto version = static_cast<std::size_t>(identity.version); version < store_migrations.size();
         ++version)
      database.execute(store_migrations.at(version));
    database.execute(message("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id,
                             store_migrations.size()));
  });
}

}  // namespace

fs::path side_file(const fs::path& path, const char* suffix) { return file_identity(path) += suffix; }

std::unique_ptr<Database> open_store_to_write(const fs::path& path) {
  const fs::path folder = file_identity(path).parent_path();
  if (g_mkdir_with_parents(folder.c_str(), 0777) != 0) {
    fail_as(kind_of_errno(errno, ErrorKind::write), "{}: cannot be created: {}", folder.string(),
            g_strerror(errno));
  }
  // SQLite would open it only for reading, and keep it so after the disk has been mended.
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) {
    fail_as(kind_of_errno(errno, ErrorKind::write), "{}: cannot be written: {}", path.string(),
            g_strerror(errno));
  }
  const FolderLock lock(folder);
  std::error_code error;
  Identity identity;
  if (exists(path, error) && file_size(path, error) > 0) {
    identity = Identity::of(*open_unchanged(path));
    identity.expect_ours(path);
  } else if (!error) {
    // These belong to a store that has been deleted, which another process may still have open.
    for (const char* suffix : {"-wal", "-shm"}) remove(side_file(path, suffix), error);
  }
  auto database = std::make_unique<Database>(path);
  database->keep_log_files();
  if (identity.is_empty()) database->execute("PRAGMA auto_vacuum = INCREMENTAL");
  // With NORMAL, a commit outlasts a kill and does not wait for the disk. A checkpoint makes it outlast a
  // power cut.
  database->execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  if (identity.version < std::ssize(store_migrations)) migrate_store(*database, path);
  // The first read opens the log's files.
  Identity::of(*database).expect_ours(path);
  return database;
}

std::unique_ptr<Database> open_store_to_read(const fs::path& path) {
  if (access(path.c_str(), R_OK) != 0)
    fail_as(kind_of_errno(errno, ErrorKind::read), "{}: cannot be read: {}", path.string(),
            g_strerror(errno));
  std::error_code ignored;
  check(is_regular_file(path, ignored), "{}: expected a store's file", path.string());
  std::unique_ptr<Database> database = open_unchanged(path);
  const Identity identity = Identity::of(*database);
  identity.expect_ours(path);
  if (identity.is_empty()) fail_as(ErrorKind::not_found, "{} is empty, not a store", path.string());
  return database;
}

void expect_usable_store(const fs::path& path) {
  std::error_code ignored;
  if (!exists(path, ignored)) return;
  check(is_regular_file(path, ignored), "{}: expected a store's file", path.string());
  Identity identity;
  try {
    identity = Identity::of(*open_unchanged(path));
  } catch (const Error&) {
    return;
  }
  identity.expect_ours(path);
}

}  // namespace ocellus
