#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <system_error>

#include "elements/publish/outlet.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::string reason(int error) { return std::generic_category().message(error); }

/// Unbuffered, so that a reader sees each line at once and a kill loses none.
class FileOutlet final : public Outlet {
 public:
  FileOutlet(std::string name, int descriptor) : name_(std::move(name)), descriptor_(descriptor) {
    if (descriptor_ < 0) fail("{}: cannot be opened for writing: {}", name_, reason(errno));
  }
  ~FileOutlet() override { close(descriptor_); }

  void send(std::string text) override {
    text += '\n';
    const std::scoped_lock lock(mutex_);
    std::size_t written = 0;
    while (written < text.size()) {
      const ssize_t count = write(descriptor_, text.data() + written, text.size() - written);
      if (count >= 0) {
        written += static_cast<std::size_t>(count);
      } else if (errno == EAGAIN) {
        pollfd room{descriptor_, POLLOUT, 0};
        poll(&room, 1, -1);
      } else if (const int error = errno; error != EINTR) {
        const bool whole = written == 0 || take_back(written);
        fail("{}: cannot be written: {}{}", name_, reason(error),
             whole ? "" : "; its last line is cut short");
      }
    }
  }

 private:
  bool take_back(std::size_t bytes) const {
    const off_t start = lseek(descriptor_, -static_cast<off_t>(bytes), SEEK_CUR);
    return start >= 0 && ftruncate(descriptor_, start) == 0;
  }

  std::string name_;
  int descriptor_;
  std::mutex mutex_;
};

std::shared_ptr<Outlet> open_new(const std::filesystem::path& path, bool empty_it) {
  if (path == "-")
    return std::make_shared<FileOutlet>("standard output", fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  // A folder that cannot be made shows when the file is opened.
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  std::string name = path.string();
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (empty_it ? O_TRUNC : 0), 0666);
  return std::make_shared<FileOutlet>(std::move(name), descriptor);
}

}  // namespace

std::shared_ptr<Outlet> open_file_outlet(const std::filesystem::path& path) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::weak_ptr<Outlet>> opened;

  std::error_code unresolved;
  std::filesystem::path key = std::filesystem::weakly_canonical(std::filesystem::absolute(path), unresolved);
  if (path == "-" || unresolved) key = path;
  const std::scoped_lock lock(mutex);
  const auto known = opened.find(key);
  std::shared_ptr<Outlet> outlet = known == opened.end() ? nullptr : known->second.lock();
  if (!outlet) opened[key] = outlet = open_new(path, known == opened.end());
  return outlet;
}

}  // namespace ocellus
