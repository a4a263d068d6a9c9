#include "elements/publish/line_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>
#include <thread>

#include "elements/support/logging.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds cancel_check_interval{100};

std::string errno_text(int error) { return std::generic_category().message(error); }

/// Returns what follows the last newline in a file of this size, or its end if that is very long.
std::string unfinished_line(const fs::path& path, std::streamoff size) {
  constexpr std::streamoff max_length = 16 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string tail;
  for (std::streamoff length = 1; std::ssize(tail) < std::min(size, max_length); length *= 64) {
    tail.resize(static_cast<std::size_t>(std::min(size, length)));
    if (!file.seekg(size - std::ssize(tail)).read(tail.data(), std::ssize(tail))) return "";
    if (const std::size_t end = tail.rfind('\n'); end != std::string::npos) return tail.substr(end + 1);
  }
  return tail;
}

/// Whether the text is the start of one of our lines, and not all of it.
bool is_torn_line(std::string_view text) {
  constexpr std::string_view start = R"({"stream":")";
  return (text.starts_with(start) || start.starts_with(text)) && !nlohmann::json::accept(text);
}

}  // namespace

LineFile::LineFile(const fs::path& path)
    : is_standard_output_(path == "-"),
      path_(is_standard_output_ ? path : fs::absolute(path)),
      name_(is_standard_output_ ? "standard output" : path.string()) {
  open_path();
}

LineFile::~LineFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void LineFile::set_rotation(std::size_t bytes, int keep) {
  keep_ = keep;
  max_bytes_ = bytes;
}

void LineFile::begin(bool replaces_contents, const IsCancelled& is_cancelled) {
  const Lock lock = lock_open_file(is_cancelled);
  if (!lock || !is_named_file() || !mark_opened(path_) || !replaces_contents) return;
  if (ftruncate(descriptor_, 0) != 0) fail_with(errno, "cannot be emptied");
  has_partial_line_ = false;
}

void LineFile::write_line(std::string text, const IsCancelled& is_cancelled) {
  text += '\n';
  const Lock lock = lock_open_file(is_cancelled);
  if (!lock || (has_partial_line_ && !write_all("\n", is_cancelled))) return;
  has_partial_line_ = false;
  rotate_before(text.size());
  write_all(text, is_cancelled);
}

LineFile::Lock LineFile::lock_open_file(const IsCancelled& is_cancelled) {
  Lock lock(mutex_, std::defer_lock);
  // ThreadSanitizer does not know the call that try_lock_for() makes.
  while (!lock.try_lock_until(std::chrono::system_clock::now() + cancel_check_interval)) {
    if (is_cancelled()) return {};
  }
  for (reopen_if_moved(); descriptor_ < 0; open_path()) {
    if (is_cancelled()) return {};
    std::this_thread::sleep_for(cancel_check_interval);
  }
  return lock;
}

void LineFile::fail_with(int error, std::string_view what, std::string_view more) const {
  fail_as(kind_of_errno(error, ErrorKind::write), "{}: {}: {}{}", name_, what, errno_text(error), more);
}

/// False for the standard output, a pipe or a device, which are never emptied or rotated.
bool LineFile::is_named_file() const { return !is_standard_output_ && S_ISREG(opened_.st_mode); }

void LineFile::open_path() {
  // If the folder cannot be created, opening the file reports the error.
  std::error_code ignored;
  fs::create_directories(path_.parent_path(), ignored);
  // Without O_NONBLOCK, opening a FIFO would wait for its reader and could not be cancelled.
  const int descriptor =
      is_standard_output_ ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0666);
  if (const int error = errno; descriptor < 0 && (error != ENXIO || !fs::is_fifo(path_, ignored)))
    fail_with(error, "cannot be opened for writing");
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = descriptor;
  opened_ = {};
  fstat(descriptor_, &opened_);
  has_partial_line_ = false;
  if (is_named_file()) repair_last_line();
}

/// A kill or a power cut may have torn the last line, which no JSON reader would get past. Text that is not
/// ours stays, and gets a newline.
void LineFile::repair_last_line() {
  const std::string line = unfinished_line(path_, opened_.st_size);
  // If the file has grown meanwhile, another process was in the middle of writing that line.
  if (line.empty() || lseek(descriptor_, 0, SEEK_END) != opened_.st_size) return;
  has_partial_line_ = !is_torn_line(line) || ftruncate(descriptor_, opened_.st_size - std::ssize(line)) != 0;
  if (!has_partial_line_) Log::pipeline().info("{}: removed a last line that was cut short", name_);
}

/// Lines would be lost in a file that has been deleted, or that logrotate has moved away.
void LineFile::reopen_if_moved() {
  if (is_standard_output_ || descriptor_ < 0) return;
  struct stat named{};
  if (stat(path_.c_str(), &named) == 0 && named.st_dev == opened_.st_dev && named.st_ino == opened_.st_ino)
    return;
  // A pipe keeps its reader when it loses its name.
  if (S_ISFIFO(opened_.st_mode) && !S_ISFIFO(named.st_mode)) return;
  Log::pipeline().info("{} was deleted or moved; opening it again", name_);
  open_path();
}

/// If these bytes would not fit, the file becomes .1, .1 becomes .2, and the oldest is overwritten.
void LineFile::rotate_before(std::size_t bytes) {
  if (max_bytes_ == 0 || !is_named_file()) return;
  const off_t size = lseek(descriptor_, 0, SEEK_END);
  if (size <= 0 || static_cast<std::size_t>(size) + bytes <= max_bytes_) return;
  const auto numbered = [&](int age) {
    return age == 0 ? path_.string() : message("{}.{}", path_.string(), age);
  };
  for (int age = keep_; age > 0; --age) {
    const bool moved = rename(numbered(age - 1).c_str(), numbered(age).c_str()) == 0;
    if (const int error = errno; !moved && error != ENOENT) {
      fail_as(kind_of_errno(error, ErrorKind::write), "{}: cannot be renamed to {}: {}", numbered(age - 1),
              numbered(age), errno_text(error));
    }
  }
  open_path();
}

/// Returns false if it is cancelled.
bool LineFile::write_all(std::string_view text, const IsCancelled& is_cancelled) {
  // The standard output is shared with other programs, so it cannot be made non-blocking. But a pipe that is
  // writable takes PIPE_BUF bytes without waiting.
  const bool may_block = !S_ISREG(opened_.st_mode);
  for (std::size_t written = 0; written < text.size();) {
    pollfd writable{descriptor_, POLLOUT, 0};
    if (may_block && poll(&writable, 1, static_cast<int>(cancel_check_interval.count())) <= 0) {
      if (!is_cancelled()) continue;
      has_partial_line_ |= written > 0;
      return false;
    }
    const std::size_t left = text.size() - written;
    const ssize_t count =
        write(descriptor_, &text[written], may_block ? std::min<std::size_t>(left, PIPE_BUF) : left);
    if (count >= 0) {
      written += static_cast<std::size_t>(count);
    } else if (const int error = errno; error != EINTR && error != EAGAIN) {
      const bool whole = written == 0 || undo_partial_write(written);
      has_partial_line_ |= !whole;
      fail_with(error, "cannot be written", whole ? "" : "; its last line is cut short");
    }
  }
  return true;
}

bool LineFile::undo_partial_write(std::size_t count) const {
  const off_t start = lseek(descriptor_, -static_cast<off_t>(count), SEEK_CUR);
  return start >= 0 && ftruncate(descriptor_, start) == 0;
}

}  // namespace ocellus
