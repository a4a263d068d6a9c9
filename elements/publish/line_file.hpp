// A file, a pipe or the standard output that takes whole lines.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>

namespace ocellus {

/// Writes without buffering, so that a reader sees each line at once and a killed process loses none. Any
/// thread may use it. While nothing reads a pipe, its functions wait until `is_cancelled` returns true.
class LineFile {
 public:
  using IsCancelled = std::function<bool()>;

  /// "-" is the standard output. This creates the file and its folder, but empties nothing.
  explicit LineFile(const std::filesystem::path& path);
  ~LineFile();
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;

  /// At this size the file is renamed, as logrotate does it. A size of 0 turns that off.
  void set_rotation(std::size_t bytes, int keep);
  /// Marks the file as holding this run's results. Only the process's first call for a file may empty it.
  void begin(bool replaces_contents, const IsCancelled& is_cancelled);
  void write_line(std::string text, const IsCancelled& is_cancelled);

 private:
  using Lock = std::unique_lock<std::timed_mutex>;

  /// Returns a lock once the file is open, or no lock if the wait is cancelled.
  Lock lock_open_file(const IsCancelled& is_cancelled);
  [[noreturn]] void fail_with(int error, std::string_view what, std::string_view more = "") const;
  bool is_named_file() const;
  void open_path();
  void repair_last_line();
  void reopen_if_moved();
  void rotate_before(std::size_t bytes);
  bool write_all(std::string_view text, const IsCancelled& is_cancelled);
  bool undo_partial_write(std::size_t count) const;

  const bool is_standard_output_;
  const std::filesystem::path path_;
  const std::string name_;

  std::timed_mutex mutex_;
  /// Negative for a FIFO that has had no reader yet.
  int descriptor_ = -1;
  struct stat opened_{};
  bool has_partial_line_ = false;
  std::atomic<std::size_t> max_bytes_ = 0;
  std::atomic<int> keep_ = 0;
};

}  // namespace ocellus
