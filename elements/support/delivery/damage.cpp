#include "elements/support/delivery/damage.hpp"

#include <cstdint>
#include <string>
#include <system_error>

#include "elements/support/delivery/database.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

void expect_undamaged(const std::filesystem::path& path, const char* advice) {
  constexpr std::uintmax_t max_checked_size = 200'000'000;
  std::error_code ignored;
  // Without a log, an ordinary reader would leave files that the writer may not own.
  const bool has_log = exists(file_identity(path) += "-wal", ignored);
  std::string finding = "ok";
  try {
    Database database(path, has_log ? Database::Access::read : Database::Access::immutable);
    database.query("SELECT count(*) FROM sqlite_master", {});
    if (file_size(path, ignored) <= max_checked_size)
      database.query("PRAGMA quick_check(1)", {}, [&](const Database::Row& row) { finding = row.text(0); });
  } catch (const Error& error) {
    if (Database::failure_of(error) != Database::Failure::damaged) throw;
    fail("{}: {}", error.what(), advice);
  }
  check(finding == "ok", "{}: SQLite's integrity check fails: {}", path.string(), advice);
}

}  // namespace ocellus
