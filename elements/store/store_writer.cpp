#include "elements/store/store_writer.hpp"

#include <algorithm>
#include <utility>

#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

using namespace std::chrono_literals;

/// They take about 30 MB.
constexpr std::size_t max_waiting_events = 50'000;
constexpr std::size_t max_events_in_a_commit = 1000;
/// The other outputs wait for 250 ms, and the rest of that is for the state folder.
constexpr auto max_wait_for_commit = 150ms;
constexpr auto max_drain_time = 5s;
/// Other processes take the lock for each of their commits, so it is an error only once it has lasted.
constexpr auto tolerated_lock_time = 3s;
constexpr auto max_lock_time_for_recording = 60s;
constexpr auto retry_interval = 500ms;
/// The pause between two steps of deletion, in which other processes can take the lock.
constexpr auto deletion_pause = 10ms;

/// A reload may end every source of a failing store. Its events then wait here for the next writer, as there
/// may be no state folder, or one on the same full disk.
class ParkedEvents {
 public:
  /// Replaces the events of that store, and returns those that it had.
  static std::deque<StoredEvent> exchange(const std::string& store, std::deque<StoredEvent> events) {
    // It is never destroyed, since a writer may outlive static objects.
    static auto* const self = new ParkedEvents;
    const std::scoped_lock lock(self->mutex_);
    return std::exchange(self->events_[store], std::move(events));
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::deque<StoredEvent>> events_;
};

}  // namespace

std::shared_ptr<StoreWriter> StoreWriter::of(const std::filesystem::path& path) {
  return find_or_make<StoreWriter>(file_identity(path), [&] { return std::make_shared<StoreWriter>(path); });
}

StoreWriter::StoreWriter(const std::filesystem::path& path) : file_(absolute(path).lexically_normal()) {}

StoreWriter::~StoreWriter() {
  thread_ = {};
  if (waiting_.empty()) return;
  std::ranges::move(ParkedEvents::exchange(file_.path(), {}), std::back_inserter(waiting_));
  ParkedEvents::exchange(file_.path(), std::move(waiting_));
}

void StoreWriter::start(const std::string& timezone, const RetentionLimits& limits,
                        const std::optional<std::string>& camera) {
  const std::scoped_lock lock(mutex_);
  if (!timezone.empty()) has_new_settings_ |= std::exchange(timezone_, timezone) != timezone;
  if (camera) has_new_settings_ |= cameras_.insert(*camera).second;
  if (camera || cameras_.empty()) limits_ = limits;
  std::ranges::move(ParkedEvents::exchange(file_.path(), {}), std::back_inserter(waiting_));
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  changed_.notify_all();
}

void StoreWriter::use_state_folder(const std::filesystem::path& folder) {
  const std::scoped_lock lock(mutex_);
  const auto [saved, is_new] = saved_.try_emplace(folder, folder, file_.path());
  for (std::size_t i = 0; is_new && i < saved_count_; ++i) saved->second.add(waiting_[i]);
}

void StoreWriter::post(std::vector<StoredEvent> events) {
  std::unique_lock lock(mutex_);
  std::ranges::move(events, std::back_inserter(waiting_));
  for (; waiting_.size() > max_waiting_events; ++settled_) {
    const auto oldest = waiting_.begin() + static_cast<std::ptrdiff_t>(committing_);
    ++lost_[oldest->stream];
    if (committing_ < saved_count_) {
      for (auto& [folder, saved] : saved_) saved.remove(oldest->event.id);
      --saved_count_;
    }
    waiting_.erase(oldest);
  }
  changed_.notify_all();
  const std::size_t goal = settled_ + waiting_.size();
  if (!changed_.wait_for(lock, max_wait_for_commit, [&] { return settled_ >= goal || is_behind_; }))
    is_behind_ = true;
  if (settled_ >= goal) return;
  save_waiting_locked();
  lock.unlock();
  sync_state_folders();
}

void StoreWriter::save_waiting_locked() {
  for (; saved_count_ < waiting_.size(); ++saved_count_) {
    for (auto& [folder, saved] : saved_) saved.add(waiting_[saved_count_]);
  }
}

void StoreWriter::sync_state_folders() {
  std::unique_lock lock(mutex_);
  for (auto& [folder, saved] : saved_) {
    lock.unlock();
    saved.sync();
    lock.lock();
  }
}

void StoreWriter::adopt_loaded() {
  const std::scoped_lock lock(mutex_);
  for (auto& [folder, saved] : saved_) {
    std::vector<StoredEvent> loaded = saved.take_loaded();
    if (loaded.empty()) continue;
    save_waiting_locked();
    std::set<std::string> known;
    for (const StoredEvent& each : waiting_) known.insert(each.event.id);
    for (StoredEvent& each : loaded) {
      has_new_settings_ |= cameras_.insert(each.stream).second;
      if (!known.contains(each.event.id)) waiting_.push_back(std::move(each));
    }
    saved_count_ = waiting_.size();
  }
}

std::string StoreWriter::drain(const std::string& stream, bool has_successor) {
  std::unique_lock lock(mutex_);
  const auto unstored = [&] { return std::ranges::count(waiting_, stream, &StoredEvent::stream); };
  changed_.wait_for(lock, has_successor ? max_wait_for_commit : std::chrono::milliseconds(max_drain_time),
                    [&] { return unstored() == 0 || (has_successor && is_behind_); });
  if (unstored() == 0) return "";
  save_waiting_locked();
  lock.unlock();
  sync_state_folders();
  lock.lock();
  const auto saved = std::ranges::find_if(saved_, [](const auto& each) { return each.second.is_complete(); });
  if (unstored() == 0) return "";
  std::string fate = "be lost if the process ends";
  if (saved != saved_.end())
    fate = message("wait in {} {}", saved->first.string(),
                   has_successor ? "until it works" : "for the next run");
  return message("{} event{} not stored, and will {}: {}", unstored(), unstored() == 1 ? " is" : "s are",
                 fate, error_.empty() ? file_.path().string() + " does not respond" : error_);
}

StoreWriter::Status StoreWriter::take_status(const std::string& stream) {
  const std::scoped_lock lock(mutex_);
  for (auto& [folder, saved] : saved_) {
    if (std::optional<std::string> warning = saved.take_warning()) warnings_.push_back(std::move(*warning));
  }
  const auto lost = lost_.extract(stream);
  return {error_, std::exchange(warnings_, {}), lost ? lost.mapped() : 0};
}

void StoreWriter::write(const std::function<void(Database&)>& work, const std::function<bool()>& gives_up) {
  when_unlocked(
      [&] {
        describe_site();
        file_.write(work);
      },
      gives_up);
  // The thread cannot keep up with a recording, which is read as fast as it can be.
  when_unlocked([&] { delete_some(false); }, gives_up);
}

void StoreWriter::finish_retention(const std::function<bool()>& gives_up) {
  for (bool has_more = true; has_more && !gives_up();) {
    when_unlocked([&] { has_more = delete_some(true); }, gives_up);
    if (has_more) std::this_thread::sleep_for(deletion_pause);
  }
}

void StoreWriter::when_unlocked(const std::function<void()>& work, const std::function<bool()>& gives_up) {
  for (const auto deadline = Clock::now() + max_lock_time_for_recording;;
       std::this_thread::sleep_for(deletion_pause)) {
    try {
      const std::scoped_lock lock(file_mutex_);
      return work();
    } catch (const Error& error) {
      if (Database::failure_of(error) != Database::Failure::locked || Clock::now() > deadline || gives_up())
        throw;
    }
  }
}

void StoreWriter::work(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    bool has_failed = false;
    bool is_deleting = false;
    const auto attempt = [&](const auto& task) {
      const std::scoped_lock lock(file_mutex_);
      try {
        task();
      } catch (const std::exception& error) {
        if (!std::exchange(has_failed, true)) note_failure(error);
      }
    };
    sync_state_folders();
    adopt_loaded();
    attempt([&] { commit_waiting(); });
    // This is tried even after a failure, since it may make room on a full disk.
    attempt([&] {
      is_deleting = delete_some(false);
      file_.sync_if_due();
    });
    if (!has_failed) attempt([&] { note_success(); });
    std::unique_lock lock(mutex_);
    const bool is_soon = is_deleting || (has_failed && error_.empty());
    changed_.wait_for(lock, stop, is_soon ? deletion_pause : retry_interval,
                      [&] { return !has_failed && (!waiting_.empty() || has_new_settings_); });
  }
}

void StoreWriter::describe_site() {
  file_.use([](Database& /*database*/) {});
  std::unique_lock lock(mutex_);
  if (file_.take_was_deleted())
    warnings_.push_back(file_.path().string() + " was deleted or replaced, so its earlier events are gone");
  if (std::exchange(has_new_settings_, false)) described_open_count_ = -1;
  if (described_open_count_ == file_.open_count()) return;
  const std::string timezone = timezone_;
  const std::set<std::string> cameras = cameras_;
  lock.unlock();
  file_.write([&](Database& database) {
    if (!timezone.empty()) database.query("REPLACE INTO settings VALUES ('timezone', ?)", {timezone});
    for (const std::string& camera : cameras)
      database.query("INSERT OR IGNORE INTO cameras VALUES (?)", {camera});
  });
  described_open_count_ = file_.open_count();
}

void StoreWriter::commit_waiting() {
  describe_site();
  std::unique_lock lock(mutex_);
  committing_ = std::min(waiting_.size(), max_events_in_a_commit);
  const std::vector<StoredEvent> events(waiting_.begin(),
                                        waiting_.begin() + static_cast<std::ptrdiff_t>(committing_));
  lock.unlock();
  if (!events.empty()) {
    file_.write([&](Database& database) {
      for (const StoredEvent& event : events) insert_event(database, event);
    });
  }
  lock.lock();
  // The state folder forgets these, so the store must not lose them in a power cut.
  if (saved_count_ > 0 && !events.empty()) file_.make_sync_due();
  for (std::size_t i = 0; i < events.size() && saved_count_ > 0; ++i, --saved_count_) {
    for (auto& [folder, saved] : saved_) saved.remove(events[i].event.id);
  }
  waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(events));
  settled_ += std::exchange(committing_, 0);
  if (waiting_.empty()) is_behind_ = false;
  changed_.notify_all();
}

bool StoreWriter::delete_some(bool is_last) {
  std::unique_lock lock(mutex_);
  RetentionLimits limits = limits_;
  const bool has_camera = !cameras_.empty();
  lock.unlock();
  // A camera's events cannot be computed again, so no run on recordings alone may push them out.
  if (!has_camera && limits.any()) {
    file_.use([&](Database& database) {
      if (database.integer("SELECT 1 FROM cameras LIMIT 1")) limits = {};
    });
  }
  return retention_.step(file_, limits, is_last);
}

void StoreWriter::note_failure(const std::exception& error) {
  const bool is_locked = Database::failure_of(error) == Database::Failure::locked;
  if (is_locked && !locked_since_) locked_since_ = Clock::now();
  if (is_locked && Clock::now() < *locked_since_ + tolerated_lock_time) return;
  const std::scoped_lock lock(mutex_);
  const bool is_new = error_.empty();
  error_ = message("{}{}", error.what(), is_locked ? " by another program" : "");
  if (is_new && !cameras_.empty()) warnings_.push_back(error_ + "; keeping its events and trying again");
  is_behind_ = true;
  changed_.notify_all();
}

void StoreWriter::note_success() {
  locked_since_.reset();
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(error_, "").empty() && !cameras_.empty())
    warnings_.push_back(file_.path().string() + " is being written again");
}

}  // namespace ocellus
