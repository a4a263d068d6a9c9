#include "elements/support/delivery/database.hpp"

#include <sqlite3.h>

#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// How long to wait for another process's transaction.
constexpr int busy_milliseconds = 5000;

int bind_value(sqlite3_stmt* statement, int index, const Database::Value& value) {
  const auto* const text = std::get_if<std::string_view>(&value);
  if (text == nullptr) return sqlite3_bind_int64(statement, index, std::get<std::int64_t>(value));
  // A null pointer would be bound as NULL.
  return sqlite3_bind_text64(statement, index, text->empty() ? "" : &text->front(), text->size(),
                             SQLITE_STATIC, SQLITE_UTF8);
}

}  // namespace

std::int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement, column); }

std::string Database::Row::text(int column) const {
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  if (bytes == nullptr) return "";
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))};
}

Database::Database(const std::filesystem::path& path) : path_(path), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int code = sqlite3_open(std::filesystem::absolute(path).c_str(), &connection);
  connection_.reset(connection);
  check_code(code);
  sqlite3_busy_timeout(connection, busy_milliseconds);
}

void Database::execute(const std::string& script) {
  check_code(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Database::query(const char* sql, std::initializer_list<Value> values,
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

sqlite3_stmt* Database::prepared(const char* sql) {
  if (const auto found = statements_.find(sql); found != statements_.end()) return found->second.get();
  sqlite3_stmt* statement = nullptr;
  check_code(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
  statements_.emplace(sql, Statement(statement, sqlite3_finalize));
  return statement;
}

void Database::check_code(int code) const {
  if (code != SQLITE_OK)
    fail_as(ErrorKind::write, "{}: {}", path_.string(), sqlite3_errmsg(connection_.get()));
}

}  // namespace ocellus
