#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <mutex>
#include <system_error>
#include <utility>

#include "elements/publish/outlet.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;

std::string errno_text(int error) { return std::generic_category().message(error); }

bool ends_inside_a_line(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  std::ifstream file(path);
  char last = '\n';
  file.seekg(-1, std::ios::end).get(last);
  return last != '\n';
}

/// Writes without buffering, so that a reader sees each line at once and a killed process loses none.
class FileOutlet final : public Outlet {
 public:
  FileOutlet(const fs::path& path, bool truncate_file)
      : path_(path),
        name_(path == "-" ? "standard output" : path.string()),
        descriptor_(open_path(truncate_file)) {
    // A crash may have left a partial last line, which must not run into the next message.
    has_partial_line_ = path != "-" && ends_inside_a_line(path);
  }
  ~FileOutlet() override { close(descriptor_); }

  void set_rotation(std::size_t bytes, int keep) {
    const std::scoped_lock lock(mutex_);
    max_bytes_ = bytes;
    keep_ = keep;
  }

  void send(const std::string& /*stream*/, std::string text) override {
    text += '\n';
    const std::scoped_lock lock(mutex_);
    if (has_partial_line_) write_all("\n");
    has_partial_line_ = false;
    if (would_overflow(text.size())) rotate();
    write_all(text);
  }

 private:
  int open_path(bool truncate_file) const {
    // If the folder cannot be created, opening the file reports the error.
    std::error_code ignored;
    fs::create_directories(path_.parent_path(), ignored);
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (truncate_file ? O_TRUNC : 0);
    const int descriptor =
        path_ == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(path_.c_str(), flags, 0666);
    if (const int error = errno; descriptor < 0)
      fail_as(kind_of_errno(error, ErrorKind::write), "{}: cannot be opened for writing: {}", name_,
              errno_text(error));
    return descriptor;
  }

  bool would_overflow(std::size_t bytes) const {
    struct stat file{};
    if (max_bytes_ == 0 || fstat(descriptor_, &file) != 0 || !S_ISREG(file.st_mode)) return false;
    return file.st_size > 0 && static_cast<std::size_t>(file.st_size) + bytes > max_bytes_;
  }

  /// Rotates as logrotate does: the file becomes .1, .1 becomes .2, and the oldest is overwritten.
  void rotate() {
    const auto numbered = [&](int age) { return age == 0 ? name_ : message("{}.{}", name_, age); };
    for (int age = keep_; age > 0; --age) {
      const bool moved = rename(numbered(age - 1).c_str(), numbered(age).c_str()) == 0;
      if (const int error = errno; !moved && error != ENOENT) {
        fail_as(kind_of_errno(error, ErrorKind::write), "{}: cannot be renamed to {}: {}", numbered(age - 1),
                numbered(age), errno_text(error));
      }
    }
    close(std::exchange(descriptor_, open_path(false)));
  }

  void write_all(std::string_view text) const {
    std::size_t written = 0;
    while (written < text.size()) {
      const ssize_t count = write(descriptor_, &text[written], text.size() - written);
      if (count >= 0) {
        written += static_cast<std::size_t>(count);
      } else if (errno == EAGAIN) {
        pollfd writable{descriptor_, POLLOUT, 0};
        poll(&writable, 1, -1);
      } else if (const int error = errno; error != EINTR) {
        const bool whole = written == 0 || undo_partial_write(written);
        fail_as(kind_of_errno(error, ErrorKind::write), "{}: cannot be written: {}{}", name_,
                errno_text(error), whole ? "" : "; its last line is cut short");
      }
    }
  }

  bool undo_partial_write(std::size_t bytes) const {
    const off_t start = lseek(descriptor_, -static_cast<off_t>(bytes), SEEK_CUR);
    return start >= 0 && ftruncate(descriptor_, start) == 0;
  }

  const fs::path path_;
  const std::string name_;
  std::mutex mutex_;
  int descriptor_;
  bool has_partial_line_ = false;
  std::size_t max_bytes_ = 0;
  int keep_ = 0;
};

}  // namespace

std::shared_ptr<Outlet> open_file_outlet(const FileSettings& settings) {
  const fs::path& path = settings.file_path;
  const auto outlet = find_or_make<FileOutlet>(path == "-" ? path : file_identity(path), [&] {
    return std::make_shared<FileOutlet>(path,
                                        mark_opened(path) && !settings.append && settings.rotate_size == 0);
  });
  outlet->set_rotation(mebibytes(settings.rotate_size), settings.rotate_keep);
  return outlet;
}

}  // namespace ocellus
