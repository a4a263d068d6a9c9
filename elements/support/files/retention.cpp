#include "elements/support/files/retention.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "elements/support/files/disk_turns.hpp"
#include "elements/support/files/kept_files.hpp"
#include "elements/support/logging.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;
using SteadyClock = std::chrono::steady_clock;

/// Applies the limits to the files. One thread uses it.
class Pruner {
 public:
  Pruner(fs::path root, const RetentionLimits& limits, bool is_live)
      : root_(std::move(root)), limits_(limits), files_(is_live) {
    // Until the files have been listed, any of them may be the oldest on the disk.
    if (struct stat status{}; stat(root_.c_str(), &status) == 0)
      turns_.is_next(status.st_dev, std::numeric_limits<std::int64_t>::min(), limits_.min_free, 0);
  }

  void add_stream(FilePattern pattern) {
    if (std::ranges::count(patterns_, pattern.text(), &FilePattern::text) == 0)
      scan(patterns_.emplace_back(std::move(pattern)));
  }

  void update(const fs::path& file) { files_.update(file); }

  /// Returns true if another output has older files on a disk that is too full, and must delete those first.
  bool prune() {
    // People delete and restore files, and other processes may write some.
    if (SteadyClock::now() - last_scan_ > std::chrono::hours(1)) rescan();
    if (limits_.keep > 0) {
      const double oldest_kept = static_cast<double>(g_get_real_time()) * 1e3 - limits_.keep * 1e9;
      remove_oldest_while([&](const File& file) { return static_cast<double>(file.time) < oldest_kept; });
    }
    if (limits_.max_size > 0)
      remove_oldest_while([&](const File&) { return files_.bytes() > limits_.max_size; });
    return limits_.min_free > 0 && free_space();
  }

  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  using File = KeptFiles::File;

  void scan(const FilePattern& pattern) {
    pattern.for_each_file([&](const fs::path& file) {
      // Reading every header takes long, so it waits until the deletion unless sizes must add up.
      if (!files_.contains(file) && (limits_.max_size == 0 || files_.is_own(file))) files_.update(file);
    });
  }

  void rescan() {
    files_.update_all();
    for (const FilePattern& pattern : patterns_) scan(pattern);
    reported_.clear();
    last_scan_ = SteadyClock::now();
  }

  template <class Condition>
  void remove_oldest_while(const Condition& condition) {
    const std::set<File>& files = files_.oldest_first();
    for (auto next = files.begin(); next != files.end() && condition(*next);) remove(*next++);
  }

  /// Returns false if the file is being written.
  bool remove(const File& file) {
    try {
      Log::pipeline().debug("retention: {} is due", file.path);
      return files_.remove(file, root_);
    } catch (const std::exception& error) {
      warn_once("deletion", error.what());
      return true;
    }
  }

  /// The streams' folders may be on several disks.
  bool free_space() {
    std::set<dev_t> settled;
    bool waits = false;
    const std::set<File>& files = files_.oldest_first();
    for (auto next = files.begin(); next != files.end();) {
      const File& file = *next++;
      if (settled.contains(file.device)) continue;
      std::error_code error;
      const auto available = static_cast<double>(fs::space(file.path, error).available);
      // A file that has gone is forgotten by remove().
      if (error || turns_.is_next(file.device, file.time, limits_.min_free, available)) {
        remove(file);
      } else {
        settled.insert(file.device);
        waits |= available < limits_.min_free;
      }
    }
    turns_.keep_only(settled);
    std::error_code error;
    if (settled.empty() && static_cast<double>(fs::space(root_, error).available) < limits_.min_free) {
      warn_once("space",
                message("the disk of {} has less free space than min-free, though retention has deleted "
                        "every finished file there",
                        root_.string()));
    }
    return waits;
  }

  void warn_once(std::string_view kind, std::string text) {
    if (reported_.insert(kind).second) warnings_.push_back(std::move(text));
  }

  fs::path root_;
  RetentionLimits limits_;
  KeptFiles files_;
  DiskTurns turns_;
  std::vector<FilePattern> patterns_;
  SteadyClock::time_point last_scan_ = SteadyClock::now();
  std::set<std::string_view> reported_;
  std::vector<std::string> warnings_;
};

}  // namespace

/// Runs a Pruner once a second, and after each new file.
class RetentionThread {
 public:
  /// What the streams and the thread tell each other.
  struct Mailbox {
    std::vector<FilePattern> new_streams;
    std::vector<fs::path> new_files;
    std::multiset<fs::path> open_files;
    std::vector<std::string> warnings;
    bool is_stopping = false;
    bool has_stopped = false;
  };

  RetentionThread(const fs::path& root, const RetentionLimits& limits, bool is_live)
      : thread_([=, shared = shared_] {
          Pruner pruner(root, limits, is_live);
          run(*shared, pruner);
        }) {}
  RetentionThread(const RetentionThread&) = delete;
  RetentionThread& operator=(const RetentionThread&) = delete;

  /// Waits for a last pass, but leaves behind a thread whose disk hangs.
  ~RetentionThread() {
    edit([](Mailbox& mailbox) { mailbox.is_stopping = true; });
    std::unique_lock lock(shared_->mutex);
    if (shared_->changed.wait_for(lock, std::chrono::seconds(5),
                                  [&] { return shared_->mailbox.has_stopped; })) {
      lock.unlock();
      thread_.join();
    } else {
      thread_.detach();
    }
  }

  template <class Edit>
  void edit(const Edit& change) {
    const std::scoped_lock lock(shared_->mutex);
    change(shared_->mailbox);
    if (has_work(shared_->mailbox)) shared_->changed.notify_all();
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    Mailbox mailbox;
  };

  static bool has_work(const Mailbox& mailbox) {
    return mailbox.is_stopping || !mailbox.new_streams.empty() || !mailbox.new_files.empty();
  }

  static void run(Shared& shared, Pruner& pruner) {
    Mailbox& mailbox = shared.mailbox;
    std::unique_lock lock(shared.mutex);
    // The other outputs and streams, which may have older files, start at about the same time.
    shared.changed.wait_for(lock, std::chrono::seconds(1), [&] { return mailbox.is_stopping; });
    for (bool waits_for_others = false; !mailbox.has_stopped;) {
      const std::chrono::milliseconds pause(waits_for_others ? 50 : 1000);
      shared.changed.wait_for(lock, pause, [&] { return has_work(mailbox); });
      const bool is_last_pass = mailbox.is_stopping;
      std::vector<FilePattern> streams = std::exchange(mailbox.new_streams, {});
      std::vector<fs::path> files = std::exchange(mailbox.new_files, {});
      files.insert(files.end(), mailbox.open_files.begin(), mailbox.open_files.end());

      lock.unlock();
      for (FilePattern& pattern : streams) pruner.add_stream(std::move(pattern));
      for (const fs::path& file : files) pruner.update(file);
      waits_for_others = pruner.prune();
      lock.lock();

      std::ranges::move(pruner.take_warnings(), std::back_inserter(mailbox.warnings));
      mailbox.has_stopped = is_last_pass;
    }
    shared.changed.notify_all();
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::thread thread_;
};

Retention::Retention(const FilePattern& pattern, const std::string& stream, const RetentionLimits& limits,
                     bool is_live) {
  if (!limits.any()) return;
  thread_ = find_or_make<RetentionThread>(
      message("{} {} {} {} {}", pattern.text(), limits.keep, limits.max_size, limits.min_free, is_live),
      [&] { return std::make_shared<RetentionThread>(pattern.root(), limits, is_live); });
  thread_->edit([&](auto& mailbox) { mailbox.new_streams.push_back(pattern.of_stream(stream)); });
}

void Retention::add(const fs::path& file) const {
  if (thread_) thread_->edit([&](auto& mailbox) { mailbox.new_files.push_back(file); });
}

Retention::Hold Retention::hold(const fs::path& file) const {
  if (!thread_) return nullptr;
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  flock(descriptor, LOCK_SH);
  thread_->edit([&](auto& mailbox) { mailbox.open_files.insert(file); });
  return {thread_.get(), [thread = thread_, file, descriptor](void* /*thread*/) {
            close(descriptor);
            thread->edit([&](auto& mailbox) {
              mailbox.open_files.erase(mailbox.open_files.find(file));
              mailbox.new_files.push_back(file);
            });
          }};
}

std::vector<std::string> Retention::take_warnings() const {
  std::vector<std::string> warnings;
  if (thread_) thread_->edit([&](auto& mailbox) { warnings.swap(mailbox.warnings); });
  return warnings;
}

}  // namespace ocellus
