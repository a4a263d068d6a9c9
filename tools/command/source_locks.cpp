#include "tools/command/source_locks.hpp"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "elements/support/files/file_pattern.hpp"
#include "elements/support/refs.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

/// What waits in the state folder for a JSON file or a store belongs to that file, which has a lock of its
/// own.
bool keeps_state_by_name(const pipeline::Step& step) {
  if (step.kind != "publish") return step.kind != "store";
  const auto method = step.properties.find("method");
  return method != step.properties.end() && value_text(method->second) != "file";
}

/// Returns -1 if the file can be neither created nor read.
int open_lock_file(const std::filesystem::path& file) {
  g_mkdir_with_parents(file.parent_path().c_str(), 0700);
  const int descriptor = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  return descriptor >= 0 ? descriptor : open(file.c_str(), O_RDONLY | O_CLOEXEC);
}

int open_folder(const std::filesystem::path& folder) {
  g_mkdir_with_parents(folder.c_str(), 0777);
  return open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/// The byte lies beyond the end of the file, which stays empty, so a full disk does not matter.
struct flock byte_of(const std::string& name, int type) {
  const Ref<gchar> hash(g_compute_checksum_for_string(G_CHECKSUM_SHA256, name.data(), std::ssize(name)));
  struct flock range{};
  range.l_type = static_cast<decltype(range.l_type)>(type);
  range.l_whence = SEEK_SET;
  range.l_start = std::stoll(std::string(hash.get(), 15), nullptr, 16);
  range.l_len = 1;
  return range;
}

bool set_lock(int descriptor, const std::string& name, int type) {
  struct flock range = byte_of(name, type);
  return fcntl(descriptor, F_OFD_SETLK, &range) == 0;
}

/// A folder takes only shared locks, so each process takes one and then looks for another's.
bool is_held_by_another(int descriptor, const std::string& name) {
  struct flock range = byte_of(name, F_WRLCK);
  // A wider lock is some other program's.
  return fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK && range.l_len == 1;
}

}  // namespace

SourceLocks::~SourceLocks() {
  for (const auto& [file, descriptor] : descriptors_) close(descriptor);
}

SourceLocks::Lock SourceLocks::lock_beside(const std::filesystem::path& output, const std::string& source) {
  const std::filesystem::path file = file_identity(output);
  std::filesystem::path folder = FilePattern(file).root();
  // Cameras share the folder above their own, so that they need only one descriptor.
  if (folder.filename() == source) folder = folder.parent_path();
  return {folder, source, file.lexically_relative(folder), true};
}

std::set<SourceLocks::Lock> SourceLocks::locks_of(const pipeline::Config& config) {
  std::set<Lock> wanted;
  for (pipeline::Source source : config.sources) {
    if (source.files || !source.file().empty()) continue;
    for (const pipeline::Step* step : source.steps_with("state")) {
      if (!step->properties.contains("state")) continue;
      const std::filesystem::path folder = value_text(step->properties.at("state"));
      if (!folder.empty() && keeps_state_by_name(*step))
        wanted.insert({file_identity(folder / "sources.lock"), source.name, ""});
    }
    for (const pipeline::Step* step : source.steps_with("path")) {
      if (step->kind == "store" || step->kind == "record")
        wanted.insert(lock_beside(value_text(step->properties.at("path")), source.name));
    }
    for (const std::filesystem::path& file : source.written_files()) {
      if (file.empty() || file == "-") continue;
      wanted.insert({file_identity(source.state_folder / "sources.lock"), source.name,
                     absolute(file).lexically_normal()});
    }
  }
  return wanted;
}

std::set<std::string> SourceLocks::switch_to_free(const pipeline::Config& config) {
  const std::set<Lock> wanted = locks_of(config);
  keep_only(wanted);
  std::set<std::string> busy;
  for (const Lock& lock : wanted) {
    if (!take(lock)) busy.insert(lock.source);
  }
  return busy;
}

void SourceLocks::switch_to(const pipeline::Config& config, std::chrono::seconds patience) {
  const std::set<Lock> wanted = locks_of(config);
  const std::set<Lock> before = held_;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (const Lock& lock : wanted) {
    if (take(lock)) continue;
    report_error(message("{}: waiting for another process to stop running this source", lock.source));
    while (!take(lock)) {
      if (std::chrono::steady_clock::now() > deadline) {
        keep_only(before);
        check(
            !lock.is_folder,
            "another process is already running the source '{}' into {}, so everything would be there twice: "
            "stop that process, or give this source another name or other outputs",
            lock.source, (lock.file / lock.output).string());
        fail(
            "another process is already running the source '{}' with the state folder {}, so everything "
            "would "
            "be counted twice: stop that process, or give this one another `state` and other outputs",
            lock.source, lock.file.parent_path().string());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
  keep_only(wanted);
}

bool SourceLocks::take(const Lock& lock) {
  const std::filesystem::path& file = lock.file;
  const std::string name = lock.key();
  if (!descriptors_.contains(file)) {
    const int opened = lock.is_folder ? open_folder(file) : open_lock_file(file);
    if (opened < 0) return true;
    descriptors_[file] = opened;
  }
  // A file that can only be read takes only a shared lock, which still conflicts with its owner's.
  const int descriptor = descriptors_.at(file);
  if (!set_lock(descriptor, name, F_WRLCK) && (errno != EBADF || !set_lock(descriptor, name, F_RDLCK)))
    return errno != EAGAIN && errno != EACCES;
  if (lock.is_folder && !held_.contains(lock) && is_held_by_another(descriptor, name)) {
    set_lock(descriptor, name, F_UNLCK);
    return false;
  }
  held_.insert(lock);
  return true;
}

void SourceLocks::keep_only(const std::set<Lock>& kept) {
  std::erase_if(held_, [&](const Lock& lock) {
    return !kept.contains(lock) && set_lock(descriptors_.at(lock.file), lock.key(), F_UNLCK);
  });
  // An open folder would keep its disk from being unmounted.
  std::erase_if(descriptors_, [&](const auto& each) {
    const bool is_unused = std::ranges::count(held_, each.first, &Lock::file) == 0;
    if (is_unused) close(each.second);
    return is_unused;
  });
}

}  // namespace ocellus::command
