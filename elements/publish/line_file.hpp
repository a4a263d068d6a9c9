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
/// thread may use it. A function that needs the file creates it and its folder, and throws if that fails.
class LineFile {
 public:
  /// "-" is the standard output.
  explicit LineFile(const std::filesystem::path& path);
  ~LineFile();
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;

  const std::string& name() const { return name_; }
  /// At this size the file is renamed, as logrotate does it. A size of 0 turns that off.
  void set_rotation(std::size_t bytes, int keep);
  /// Records with mark_opened() that this process writes to the file. Only the process's first call for a
  /// file may have it emptied, which happens when it is next opened or written.
  void begin(bool replaces_contents);
  void open();
  /// The last whole line of a regular file, or else "". This does not create the file.
  std::string last_line() const;

  /// Waits while nothing reads a pipe, until `is_cancelled` returns true.
  void write_line(const std::string& text, const std::function<bool()>& is_cancelled);
  /// Returns false, and writes nothing, if a pipe has no room for the whole line. A terminal or a socket
  /// cannot tell its room, so it may take a part. The rest then precedes the next line.
  bool try_write_line(const std::string& text);
  bool is_in_mid_line() const { return is_in_mid_line_; }
  bool try_finish_line();
  /// Returns whether there is room for some bytes, after waiting a moment for it.
  bool wait_for_room();

 private:
  [[noreturn]] void fail_with(int error, std::string_view what, std::string_view more = "") const;
  bool is_named_file() const;
  bool open_locked();
  void open_path();
  void repair_last_line();
  bool has_moved() const;
  void rotate_before(std::size_t bytes);
  bool start_line(std::string text, bool needs_room_for_all);
  bool write_rest();
  void set_rest(std::string text);
  std::size_t write_some(std::string_view text, std::size_t max_piece);
  bool undo_partial_write(std::size_t count) const;

  const bool is_standard_output_;
  const std::filesystem::path path_;
  const std::string name_;

  std::mutex mutex_;
  /// Negative before the first use, and for a FIFO that has had no reader yet.
  int descriptor_ = -1;
  struct stat opened_{};
  bool must_be_emptied_ = false;
  /// What has to be written before the next line.
  std::string rest_;
  std::atomic<bool> is_in_mid_line_ = false;
  std::atomic<std::size_t> max_bytes_ = 0;
  std::atomic<int> keep_ = 0;
};

}  // namespace ocellus
