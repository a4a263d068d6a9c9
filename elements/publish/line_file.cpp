#include "elements/publish/line_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>
#include <thread>
#include <utility>

#include "elements/support/logging.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds max_wait_for_room{100};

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

/// Whether a pipe has room for a whole line. A pipe takes a line of up to PIPE_BUF bytes whole or not at all,
/// but of a longer one as much as fits. Killing this process would then leave the reader with half a line.
enum class Room : std::uint8_t { too_little, enough, unknown };

Room room_in_pipe(int pipe, std::size_t bytes) {
  // This is the most that Linux allows by default.
  constexpr int large_capacity = 1 << 20;
  if (fcntl(pipe, F_GETPIPE_SZ) < large_capacity) fcntl(pipe, F_SETPIPE_SZ, large_capacity);
  const int capacity = fcntl(pipe, F_GETPIPE_SZ);
  int unread = 0;
  pollfd state{pipe, 0, 0};
  // If the reader has gone, the write has to report it.
  if (ioctl(pipe, FIONREAD, &unread) != 0 || poll(&state, 1, 0) != 0) return Room::unknown;
  if (unread == 0) return std::cmp_less_equal(bytes, capacity) ? Room::enough : Room::unknown;
  // A pipe's pages are at least half full on average, apart from those at its ends.
  const std::int64_t used = 2 * std::int64_t{unread} + 3 * std::int64_t{getpagesize()};
  return std::cmp_less_equal(bytes, capacity - used) ? Room::enough : Room::too_little;
}

}  // namespace

LineFile::LineFile(const fs::path& path)
    : is_standard_output_(path == "-"),
      path_(is_standard_output_ ? path : fs::absolute(path)),
      name_(is_standard_output_ ? "standard output" : path.string()) {}

LineFile::~LineFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void LineFile::set_rotation(std::size_t bytes, int keep) {
  keep_ = keep;
  max_bytes_ = bytes;
}

void LineFile::begin(bool replaces_contents) {
  const std::scoped_lock lock(mutex_);
  must_be_emptied_ |= !is_standard_output_ && mark_opened(path_) && replaces_contents;
}

void LineFile::open() {
  const std::scoped_lock lock(mutex_);
  open_locked();
}

std::string LineFile::last_line() const {
  std::error_code error;
  const auto size = static_cast<std::streamoff>(is_standard_output_ ? 0 : fs::file_size(path_, error));
  if (error) return "";
  std::string end = unfinished_line(path_, size);
  if (!end.empty() && !is_torn_line(end)) return end;
  return unfinished_line(path_, size - std::ssize(end) - 1);
}

void LineFile::write_line(const std::string& text, const std::function<bool()>& is_cancelled) {
  while (!start_line(text, false)) {
    if (!wait_for_room() && is_cancelled()) return;
  }
  while (!try_finish_line()) {
    if (!wait_for_room() && is_cancelled()) return;
  }
}

bool LineFile::try_write_line(const std::string& text) { return start_line(text, true); }

bool LineFile::try_finish_line() {
  const std::scoped_lock lock(mutex_);
  return write_rest();
}

bool LineFile::wait_for_room() {
  std::unique_lock lock(mutex_);
  open_locked();
  // poll() ignores a negative descriptor, so it only pauses while a FIFO has no reader.
  pollfd writable{descriptor_, POLLOUT, 0};
  lock.unlock();
  return poll(&writable, 1, static_cast<int>(max_wait_for_room.count())) > 0;
}

/// Returns false for a FIFO that has had no reader yet.
bool LineFile::open_locked() {
  if (descriptor_ < 0) {
    open_path();
  } else if (has_moved()) {
    open_path();
    Log::pipeline().info("{} was deleted or moved, and has been opened again", name_);
  }
  if (must_be_emptied_ && is_named_file()) {
    if (ftruncate(descriptor_, 0) != 0) fail_with(errno, "cannot be emptied");
    set_rest("");
  }
  must_be_emptied_ = false;
  return descriptor_ >= 0;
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
      is_standard_output_
          ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
          : ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0666);
  if (const int error = errno; descriptor < 0 && (error != ENXIO || !fs::is_fifo(path_, ignored)))
    fail_with(error, "cannot be opened for writing");
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = descriptor;
  opened_ = {};
  fstat(descriptor_, &opened_);
  set_rest("");
  if (is_named_file()) repair_last_line();
}

/// A kill or a power cut may have torn the last line, which no JSON reader would get past. Text that is not
/// ours stays, and gets a newline.
void LineFile::repair_last_line() {
  const std::string line = unfinished_line(path_, opened_.st_size);
  // If the file has grown meanwhile, another process was in the middle of writing that line.
  if (line.empty() || lseek(descriptor_, 0, SEEK_END) != opened_.st_size) return;
  if (is_torn_line(line) && ftruncate(descriptor_, opened_.st_size - std::ssize(line)) == 0) {
    Log::pipeline().info("{}: removed a last line that was cut short", name_);
  } else {
    rest_ = "\n";
  }
}

/// Lines would be lost in a file that has been deleted, or that logrotate has moved away.
bool LineFile::has_moved() const {
  if (is_standard_output_) return false;
  struct stat named{};
  if (stat(path_.c_str(), &named) == 0 && named.st_dev == opened_.st_dev && named.st_ino == opened_.st_ino)
    return false;
  // A pipe keeps its reader when it loses its name.
  return !S_ISFIFO(opened_.st_mode) || S_ISFIFO(named.st_mode);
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

bool LineFile::start_line(std::string text, bool needs_room_for_all) {
  text += '\n';
  const std::scoped_lock lock(mutex_);
  if (!open_locked() || !write_rest()) return false;
  rotate_before(text.size());
  const bool may_be_torn = needs_room_for_all && S_ISFIFO(opened_.st_mode) && text.size() > PIPE_BUF;
  const Room room = may_be_torn ? room_in_pipe(descriptor_, text.size()) : Room::unknown;
  if (room == Room::too_little) return false;
  const std::size_t written = write_some(text, room == Room::enough ? text.size() : PIPE_BUF);
  if (written > 0) set_rest(text.substr(written));
  return written > 0;
}

bool LineFile::write_rest() {
  if (!rest_.empty()) set_rest(rest_.substr(write_some(rest_, PIPE_BUF)));
  return rest_.empty();
}

void LineFile::set_rest(std::string text) {
  rest_ = std::move(text);
  is_in_mid_line_ = !rest_.empty();
}

/// Writes as much as it can without waiting, which for a regular file is all or nothing. The standard output
/// is shared with other programs, so it cannot be made non-blocking. But once it is writable, it takes
/// `max_piece` bytes.
std::size_t LineFile::write_some(std::string_view text, std::size_t max_piece) {
  const bool may_block = !S_ISREG(opened_.st_mode);
  std::size_t written = 0;
  while (written < text.size()) {
    pollfd writable{descriptor_, POLLOUT, 0};
    if (may_block && poll(&writable, 1, 0) <= 0) break;
    const std::size_t left = text.size() - written;
    const ssize_t count = write(descriptor_, &text[written], may_block ? std::min(left, max_piece) : left);
    if (count >= 0) {
      written += static_cast<std::size_t>(count);
    } else if (const int error = errno; error != EINTR && error != EAGAIN) {
      const bool whole = written == 0 || undo_partial_write(written);
      if (!whole) rest_ = "\n";
      fail_with(error, "cannot be written", whole ? "" : "; its last line is cut short");
    }
  }
  return written;
}

bool LineFile::undo_partial_write(std::size_t count) const {
  const off_t start = lseek(descriptor_, -static_cast<off_t>(count), SEEK_CUR);
  return start >= 0 && ftruncate(descriptor_, start) == 0;
}

}  // namespace ocellus
