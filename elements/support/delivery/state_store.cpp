#include "elements/support/delivery/state_store.hpp"

#include <glib.h>

#include <array>
#include <cerrno>
#include <utility>

#include "elements/support/delivery/damage.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

constexpr const char* database_name = "state.db";

/// The schema's version is the number of these scripts that have been applied. To change the schema, append a
/// script; never edit one that has been released.
///
/// A table WITHOUT ROWID must start with its key, or SQLite 3.40's integrity check finds NULLs that are not
/// there.
constexpr std::array migrations{R"(
  CREATE TABLE queues (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    destination TEXT NOT NULL,
    stream TEXT NOT NULL
  );
  CREATE INDEX queues_by_stream ON queues (destination, stream);
  CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue INTEGER NOT NULL,
    output TEXT NOT NULL,
    has_event INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    capture_time INTEGER NOT NULL,
    topic TEXT NOT NULL,
    text TEXT NOT NULL
  );
  CREATE INDEX messages_by_queue ON messages (queue);
)",
                                R"(
  CREATE TABLE step_state (
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (key, kind, name)
  ) WITHOUT ROWID;
)",
                                "ALTER TABLE messages ADD COLUMN picture BLOB",
                                R"(
  CREATE TABLE unstored_events (
    store TEXT NOT NULL,
    event_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    stream TEXT NOT NULL,
    type TEXT NOT NULL,
    label TEXT NOT NULL,
    class TEXT NOT NULL,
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
    PRIMARY KEY (store, event_id)
  ) WITHOUT ROWID;
)",
                                R"(
  CREATE TABLE unreported_events (
    event_id TEXT PRIMARY KEY,
    time INTEGER NOT NULL,
    stream TEXT NOT NULL,  -- The key in step_state.
    type TEXT NOT NULL,
    label TEXT NOT NULL,
    class TEXT NOT NULL,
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
    file TEXT
  ) WITHOUT ROWID;
)"};

std::size_t schema_version(Database& database) {
  std::size_t version = 0;
  database.query("PRAGMA user_version", {},
                 [&](const Database::Row& row) { version = static_cast<std::size_t>(row.integer(0)); });
  return version;
}

void expect_known_version(std::size_t version, const std::filesystem::path& file) {
  check(
      version <= migrations.size(),
      "{} was written by a newer Ocellus (its schema is version {}, and this one knows {}): upgrade, or set "
      "`state` to another folder",
      file.string(), version, migrations.size());
}

void migrate(Database& database, const std::filesystem::path& file) {
  database.transaction([&] {
    // Another process may have done it in the meantime.
    const std::size_t found = schema_version(database);
    expect_known_version(found, file);
    for (std::size_t version = found; version < migrations.size(); ++version)
      database.execute(migrations.at(version));
    database.execute(message("PRAGMA user_version = {}", migrations.size()));
  });
}

std::shared_ptr<Database> open_state_database(const std::filesystem::path& file) {
  auto database = std::make_shared<Database>(file);
  std::size_t version = 0;
  try {
    version = schema_version(*database);
    database->query("SELECT count(*) FROM sqlite_master", {});
  } catch (const Error& error) {
    if (Database::failure_of(error) != Database::Failure::damaged) throw;
    fail_as(ErrorKind::write, "{}: {}", error.what(), damaged_state_advice);
  }
  expect_known_version(version, file);
  if (version == 0)
    database->execute("PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
  // With FULL, a commit also outlasts a power cut.
  database->execute("PRAGMA synchronous = FULL");
  // Debian's SQLite would otherwise overwrite each erased picture through the log, which a full disk cannot
  // take.
  database->execute("PRAGMA secure_delete = FAST");
  if (version < migrations.size()) migrate(*database, file);
  return database;
}

}  // namespace

std::shared_ptr<StateStore> StateStore::of(const std::filesystem::path& folder) {
  const std::filesystem::path identity = file_identity(folder / database_name);
  return find_or_make<StateStore>(identity, [&] { return std::make_shared<StateStore>(absolute(folder)); });
}

void StateStore::expect_known_schema(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / database_name;
  std::size_t version = 0;
  try {
    std::error_code ignored;
    if (!exists(file, ignored)) return;
    // A writer would delete the log on closing, and give up its reserved space.
    const bool has_log = exists(file_identity(file) += "-wal", ignored);
    Database database(file, has_log ? Database::Access::read : Database::Access::immutable);
    version = schema_version(database);
  } catch (const Error&) {
    // A full or damaged disk must not keep the cameras from starting. The store reports it when it is used.
    return;
  }
  expect_known_version(version, file);
}

StateStore::StateStore(std::filesystem::path folder)
    : folder_(std::move(folder)), thread_([this](const std::stop_token& stop) { work(stop); }) {}

void StateStore::run(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  std::future<void> done = tasks_.emplace_back(std::move(task)).get_future();
  changed_.notify_all();
  lock.unlock();
  done.get();
}

void StateStore::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.emplace_back(std::move(task));
  changed_.notify_all();
}

void StateStore::post_and_wait_briefly(const void* owner, std::function<void()> task) {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  if (is_late_ && !late_owners_.insert(owner).second) return;
  const std::future<void> done = tasks_.emplace_back(std::move(task)).get_future();
  changed_.notify_all();
  if (is_late_) return;
  lock.unlock();
  done.wait_for(250ms);
  lock.lock();
  is_late_ |= done.wait_for(0s) != std::future_status::ready;
}

void StateStore::repeat(const void* owner, std::function<void()> task) {
  run([&] { repeated_[owner] = std::move(task); });
}

void StateStore::stop_repeating(const void* owner) {
  run([&] { repeated_.erase(owner); });
}

void StateStore::reserve_space() {
  post([this] {
    must_exist_ = true;
    keep_reserve();
  });
}

void StateStore::keep_reserve() noexcept {
  try {
    if (must_exist_) database();
  } catch (const std::exception&) {
    // Whoever has something to save reports the cause.
    return;
  }
  if (reserve_) reserve_->refill();
}

void StateStore::open() {
  database_ = open_state_database(folder_ / database_name);
  reserve_.emplace(database_, folder_);
}

std::shared_ptr<Database> StateStore::existing_database() {
  if (database_ && database_->has_moved()) {
    reserve_.reset();
    database_.reset();
  }
  if (std::error_code ignored; !database_ && exists(folder_ / database_name, ignored)) open();
  return database_;
}

std::shared_ptr<Database> StateStore::database() {
  if (existing_database()) return database_;
  // Results are personal data, so the folder is private.
  if (g_mkdir_with_parents(folder_.c_str(), 0700) != 0)
    fail_as(ErrorKind::write, "{}: cannot be created: {}", folder_.string(), g_strerror(errno));
  open();
  return database_;
}

void StateStore::work(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point due = Clock::now() + interval; !stop.stop_requested();) {
    std::unique_lock lock(mutex_);
    if (tasks_.empty()) is_late_ = false;
    changed_.wait_until(lock, stop, due, [&] { return !tasks_.empty(); });
    late_owners_.clear();
    std::deque<std::packaged_task<void()>> tasks = std::exchange(tasks_, {});
    lock.unlock();
    for (std::packaged_task<void()>& task : tasks) task();
    if (Clock::now() < due) continue;
    due = Clock::now() + interval;
    keep_reserve();
    for (const auto& [owner, task] : repeated_) task();
  }
}

}  // namespace ocellus
