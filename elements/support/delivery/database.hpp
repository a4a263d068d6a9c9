// A connection to an SQLite database.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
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
  using Value = std::variant<std::int64_t, std::string_view>;

  /// A row of a query's result. Its columns are counted from 0.
  struct Row {
    sqlite3_stmt* statement;

    std::int64_t integer(int column) const;
    std::string text(int column) const;
  };

  /// Opens the file, and creates it if there is none.
  explicit Database(const std::filesystem::path& path);

  /// Runs statements that have no parameters.
  void execute(const std::string& script);
  /// Runs one statement with a value for each `?`. The statement stays prepared for the next call.
  void query(const char* sql, std::initializer_list<Value> values,
             const std::function<void(const Row&)>& on_row = {});
  /// Runs an INSERT statement, and returns the new row's id.
  std::int64_t insert(const char* sql, std::initializer_list<Value> values);
  /// Commits all that `work` writes or, if anything throws, none of it.
  void transaction(const std::function<void()>& work);
  /// Whether the file has been deleted or renamed since it was opened.
  bool has_moved() const;

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  sqlite3_stmt* prepared(const char* sql);
  void check_code(int code) const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace ocellus
