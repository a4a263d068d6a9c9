// A connection to an SQLite database.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "ocellus/api.h"

struct sqlite3;
struct sqlite3_stmt;

namespace OCELLUS_PRIVATE ocellus {

/// Only one thread at a time may use it. Each function throws an Error that names the file.
class Database {
 public:
  /// The monostate is NULL.
  using Value = std::variant<std::int64_t, std::string_view, double, std::monostate>;
  /// `immutable` reads without locks and creates no file beside the database, so nothing may be writing it.
  enum class Access : std::uint8_t { write, read, immutable };
  enum class Failure : std::uint8_t { other, locked, damaged };

  /// A row of a query's result. Its columns are counted from 0.
  struct Row {
    sqlite3_stmt* statement;

    bool is_null(int column) const;
    std::int64_t integer(int column) const;
    double number(int column) const;
    std::string text(int column) const { return std::string(view(column)); }
    /// The text is valid until the next row.
    std::string_view view(int column) const;
  };

  /// With Access::write, the file is created if there is none.
  explicit Database(const std::filesystem::path& path, Access access = Access::write);

  /// Why the function that threw this error failed.
  static Failure failure_of(const std::exception& error);

  /// Runs statements that have no parameters.
  void execute(const std::string& script);
  /// Runs one statement with a value for each `?`. The statement stays prepared for the next call.
  void query(const char* sql, std::initializer_list<Value> values,
             const std::function<void(const Row&)>& on_row = {}) {
    query_with(sql, values, on_row);
  }
  void query_with(const char* sql, std::span<const Value> values,
                  const std::function<void(const Row&)>& on_row = {});
  /// Returns the first column of a query's last row, unless there is no row or it is NULL.
  std::optional<std::int64_t> integer(const char* sql, std::initializer_list<Value> values = {});
  /// Runs an INSERT statement, and returns the new row's id.
  std::int64_t insert(const char* sql, std::initializer_list<Value> values);
  /// Commits all that `work` writes or, if anything throws, none of it.
  void transaction(const std::function<void()>& work);
  /// Whether the file has been deleted or renamed since it was opened.
  bool has_moved() const;
  /// Throws if the file has been emptied or overwritten. Queries miss that while they find their pages in the
  /// cache or in the write-ahead log.
  void expect_header() const;
  /// Keeps the write-ahead log's files after closing. A user who cannot create them needs them to read.
  void keep_log_files();
  /// Keeps the write-ahead log from being copied into the database on closing.
  void leave_unchanged_on_closing();
  sqlite3* handle() const { return connection_.get(); }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  sqlite3_stmt* prepared(const char* sql);
  void check_code(int code) const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace ocellus
