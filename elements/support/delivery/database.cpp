#include "elements/support/delivery/database.hpp"

#include <glib.h>
#include <sqlite3.h>

#include <array>
#include <cerrno>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// How long to wait for another process's transaction.
constexpr int busy_milliseconds = 5000;

struct DatabaseError : Error, ErrorOrigin {
  DatabaseError(const std::string& text, ErrorKind kind, Database::Failure failure,
                SourceLocation where = SourceLocation::current())
      : Error(text), ErrorOrigin{kind, where}, failure(failure) {}

  Database::Failure failure;
};

int bind_value(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *integer);
  if (const auto* number = std::get_if<double>(&value)) return sqlite3_bind_double(statement, index, *number);
  const auto* const text = std::get_if<std::string_view>(&value);
  if (text == nullptr) return sqlite3_bind_null(statement, index);
  // A null pointer would be bound as NULL.
  return sqlite3_bind_text64(statement, index, text->empty() ? "" : &text->front(), text->size(),
                             SQLITE_STATIC, SQLITE_UTF8);
}

}  // namespace

std::int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement, column); }

bool Database::Row::is_null(int column) const {
  return sqlite3_column_type(statement, column) == SQLITE_NULL;
}

double Database::Row::number(int column) const { return sqlite3_column_double(statement, column); }

std::string_view Database::Row::view(int column) const {
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  if (bytes == nullptr) return "";
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))};
}

Database::Database(const std::filesystem::path& path, Access access)
    : path_(path), connection_(nullptr, sqlite3_close) {
  g_autofree char* escaped = g_uri_escape_string(std::filesystem::absolute(path).c_str(), "/", FALSE);
  const std::string uri = message("file://{}{}", escaped, access == Access::immutable ? "?immutable=1" : "");
  const int mode =
      access == Access::write ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(uri.c_str(), &connection, mode | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check_code(code);
  sqlite3_busy_timeout(connection, busy_milliseconds);
}

Database::Failure Database::failure_of(const std::exception& error) {
  const auto* const own = dynamic_cast<const DatabaseError*>(&error);
  return own != nullptr ? own->failure : Failure::other;
}

void Database::execute(const std::string& script) {
  check_code(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::query_with(const char* sql, std::span<const Value> values,
                          const std::function<void(const Row&)>& on_row) {
  // A statement holds its read lock until it is reset.
  const Statement statement(prepared(sql), sqlite3_reset);
  int index = 0;
  for (const Value& value : values) check_code(bind_value(statement.get(), ++index, value));
  int code = SQLITE_OK;
  while ((code = sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (on_row) on_row({statement.get()});
  }
  if (code != SQLITE_DONE) check_code(code);
}

std::optional<std::int64_t> Database::integer(const char* sql, std::initializer_list<Value> values) {
  std::optional<std::int64_t> found;
  query(sql, values, [&](const Row& row) {
    if (!row.is_null(0)) found = row.integer(0);
  });
  return found;
}

std::int64_t Database::insert(const char* sql, std::initializer_list<Value> values) {
  query(sql, values);
  return sqlite3_last_insert_rowid(connection_.get());
}

void Database::transaction(const std::function<void()>& work) {
  execute("BEGIN IMMEDIATE");
  try {
    work();
    execute("COMMIT");
  } catch (...) {
    // This fails harmlessly if SQLite has rolled back by itself, as it may on a full disk.
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

bool Database::has_moved() const {
  int moved = 0;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

void Database::expect_header() const {
  // SQLite's own descriptor is used, because closing another one would release its locks.
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  std::array<char, 15> header{};
  file->pMethods->xRead(file, header.data(), static_cast<int>(header.size()), 0);
  if (std::string_view(header.data(), header.size()) != "SQLite format 3")
    throw DatabaseError(path_.string() + ": file is not a database", ErrorKind::write, Failure::damaged);
}

void Database::keep_log_files() {
  int yes = 1;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_PERSIST_WAL, &yes);
}

void Database::leave_unchanged_on_closing() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

sqlite3_stmt* Database::prepared(const char* sql) {
  if (const auto found = statements_.find(sql); found != statements_.end()) return found->second.get();
  sqlite3_stmt* statement = nullptr;
  check_code(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
  statements_.emplace(sql, Statement(statement, sqlite3_finalize));
  return statement;
}

void Database::check_code(int code) const {
  if (code == SQLITE_OK) return;
  std::string text = message("{}: {}", path_.string(), sqlite3_errmsg(connection_.get()));
  const int cause =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection_.get()) : 0;
  // After it has failed to create a file, SQLite tries to read it, so ENOENT is not the cause.
  if (cause != 0 && cause != ENOENT) text += message(" ({})", g_strerror(cause));
  const Failure failure = code == SQLITE_BUSY                               ? Failure::locked
                          : code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? Failure::damaged
                                                                            : Failure::other;
  throw DatabaseError(text, code == SQLITE_FULL || cause == ENOSPC ? ErrorKind::no_space : ErrorKind::write,
                      failure);
}

}  // namespace ocellus
