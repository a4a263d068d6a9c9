#include "elements/support/files/kept_files.hpp"

#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include "elements/support/file_marks.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// A writer holds a shared lock on its open file; see Retention::hold().
bool is_being_written(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool is_locked = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(descriptor);
  return is_locked;
}

}  // namespace

bool KeptFiles::is_own(const std::filesystem::path& path) const {
  std::error_code ignored;
  return is_regular_file(symlink_status(path, ignored)) &&
         ((is_live_ && has_near_start(path, live_mark)) || has_near_start(path, file_source_mark));
}

void KeptFiles::update(const std::string& path) {
  forget(path);
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const std::int64_t time = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  const auto file = by_age_.insert({time, path, status.st_dev, status.st_ino}).first;
  by_path_.emplace(file->path, file);
  Contents& contents = contents_[{file->device, file->inode}];
  bytes_ += status.st_size - std::exchange(contents.bytes, status.st_size);
  ++contents.names;
}

void KeptFiles::update_all() {
  std::vector<std::string> paths;
  for (const File& file : by_age_) paths.push_back(file.path);
  for (const std::string& path : paths) update(path);
}

bool KeptFiles::remove(File file, const std::filesystem::path& root) {
  const bool may_delete = is_own(file.path);
  if (may_delete && is_being_written(file.path)) return false;
  forget(file.path);
  if (!may_delete) return true;
  if (unlink(file.path.c_str()) != 0 && errno != ENOENT)
    fail("retention cannot delete {}: {}", file.path, g_strerror(errno));
  std::filesystem::path folder = std::filesystem::path(std::move(file.path)).parent_path();
  while (folder != root && rmdir(folder.c_str()) == 0) folder = folder.parent_path();
  return true;
}

void KeptFiles::forget(const std::string& path) {
  const auto known = by_path_.find(path);
  if (known == by_path_.end()) return;
  const auto file = known->second;
  const auto contents = contents_.find({file->device, file->inode});
  if (--contents->second.names == 0) {
    bytes_ -= contents->second.bytes;
    contents_.erase(contents);
  }
  by_path_.erase(known);
  by_age_.erase(file);
}

}  // namespace ocellus
