#include "elements/publish/queue_file.hpp"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr ssize_t mark_size = sizeof(std::int64_t);

}  // namespace

QueueFile::QueueFile(const std::filesystem::path& folder)
    : path_(folder / "queues.lock"), descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0)
    fail_as(ErrorKind::write, "{}: cannot be opened: {}", path_.native(), g_strerror(errno));
  // This claims the space for the marks of the next 4,096 queues, in case the disk fills up.
  static_cast<void>(
      fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, lseek(descriptor_, 0, SEEK_END) + (4096 * mark_size)));
}

QueueFile::~QueueFile() { close(descriptor_); }

bool QueueFile::set_lock(std::int64_t queue, bool is_locked) const {
  // Unlike a classic POSIX lock, this kind also excludes other holders in the same process.
  struct flock range{};
  range.l_type = is_locked ? F_WRLCK : F_UNLCK;
  range.l_whence = SEEK_SET;
  range.l_start = queue * mark_size;
  range.l_len = mark_size;
  if (fcntl(descriptor_, F_OFD_SETLK, &range) == 0) return true;
  if (const int error = errno; error != EAGAIN && error != EACCES)
    fail_as(ErrorKind::write, "{}: cannot be locked: {}", path_.string(), g_strerror(error));
  return false;
}

bool QueueFile::mark_delivered(std::int64_t queue, std::int64_t row) const {
  return pwrite(descriptor_, &row, mark_size, queue * mark_size) == mark_size;
}

std::int64_t QueueFile::last_delivered(std::int64_t queue) const {
  std::int64_t row = 0;
  return pread(descriptor_, &row, mark_size, queue * mark_size) == mark_size ? row : 0;
}

}  // namespace ocellus
