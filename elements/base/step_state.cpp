#include "elements/base/step_state.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

#include "elements/meta/buffer_lifetime.hpp"
#include "elements/support/delivery/damage.hpp"
#include "elements/support/delivery/state_store.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/refs.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

struct PendingSaves {
  std::mutex mutex;
  std::condition_variable changed;
  /// When each save that is not yet on the disk was asked for.
  std::multiset<std::chrono::steady_clock::time_point> times;

  /// It is never destroyed, as an abandoned output's thread may use it while the process exits.
  static PendingSaves& all() {
    static auto* const saves = new PendingSaves;
    return *saves;
  }
};

}  // namespace

void StateSettings::properties(PropertyTable<StateSettings>& table) {
  table.add(
      "state", &StateSettings::state,
      "A folder in which a live stream's counts and cooldowns outlast the process; a pipeline file sets it");
  table.add("state-key", &StateSettings::state_key,
            "The name under which they are kept; by default the source's name, or else the element's");
}

StepState::StepState(StateSettings settings, std::string kind, GstElement* element)
    : settings_(std::move(settings)), kind_(std::move(kind)), element_(element) {}

StepState::~StepState() {
  if (!store_) return;
  PendingSaves& pending = PendingSaves::all();
  std::unique_lock lock(pending.mutex);
  stop_awaiting_locked();
  lock.unlock();
  store_->stop_repeating(this);
  store_->run([this] { sync(); });
  lock.lock();
  if (unsaved_since_) pending.times.erase(pending.times.find(*unsaved_since_));
}

void StepState::restore(const FrameResults& frame,
                        const std::function<void(const std::string&, const std::string&)>& take) {
  // Only a live stream's frames have a `run`.
  if (!std::exchange(has_started_, true) && !settings_.state.empty() && !frame.run.empty()) {
    if (settings_.state_key.empty())
      settings_.state_key =
          frame.stream.empty() ? Ref<gchar>(gst_element_get_name(element_)).get() : frame.stream;
    store_ = StateStore::of(settings_.state);
    store_->run([this] { sync(); });
    store_->repeat(this, [this] { sync(); });
  }
  if (!store_ || is_kept_ || !frame.capture_time) return;
  std::unique_lock lock(PendingSaves::all().mutex);
  const std::optional<Texts> texts = std::exchange(loaded_, std::nullopt);
  lock.unlock();
  if (!texts) return;
  is_kept_ = true;
  for (const auto& [name, text] : *texts) {
    try {
      take(name, text);
    } catch (const std::exception& error) {
      post_warning(element_, bus_code_for(ErrorKind::read),
                   message("{}: the saved state of the {} '{}' is damaged, so it starts anew: {}",
                           settings_.state.string(), kind_, name, error.what()));
    }
  }
}

void StepState::save(const std::string& name, std::string text) {
  const std::scoped_lock lock(PendingSaves::all().mutex);
  postponed_.erase(name);
  save_locked(name, std::move(text));
}

void StepState::save_locked(const std::string& name, std::string text) {
  unsaved_[name] = std::move(text);
  if (unsaved_since_) return;
  unsaved_since_ = *PendingSaves::all().times.insert(Clock::now());
  store_->post([this] { sync(); });
}

void StepState::await_outputs(GstBuffer* writable_frame) {
  // An output that fails holds on to its frames, and meanwhile a crash loop must not flood the others.
  constexpr std::chrono::seconds max_wait(2);
  std::unique_lock lock(PendingSaves::all().mutex);
  if (!awaited_) awaited_ = std::make_shared<Awaited>(Awaited{this, Clock::now() + max_wait});
  ++awaited_->frames;
  const auto note_release = [awaited = awaited_] {
    const std::scoped_lock releasing(PendingSaves::all().mutex);
    if (--awaited->frames == 0 && awaited->owner != nullptr) awaited->owner->stop_awaiting_locked();
  };
  lock.unlock();
  call_after_release(writable_frame, note_release);
}

bool StepState::awaits_outputs() const {
  const std::scoped_lock lock(PendingSaves::all().mutex);
  return awaited_ != nullptr;
}

void StepState::save_after_outputs(const std::string& name, std::string text) {
  const std::scoped_lock lock(PendingSaves::all().mutex);
  if (!awaited_) return save_locked(name, std::move(text));
  postponed_[name] = std::move(text);
}

void StepState::stop_awaiting_locked() {
  if (!awaited_) return;
  std::exchange(awaited_, nullptr)->owner = nullptr;
  for (auto& [name, text] : std::exchange(postponed_, {})) save_locked(name, std::move(text));
}

void StepState::wait_for_saves() {
  constexpr std::chrono::milliseconds max_wait(500);
  PendingSaves& pending = PendingSaves::all();
  std::unique_lock lock(pending.mutex);
  for (const Clock::time_point start = Clock::now();;) {
    const auto save = pending.times.upper_bound(Clock::now() - max_wait);
    if (save == pending.times.end() || *save > start) return;
    pending.changed.wait_until(lock, *save + max_wait);
  }
}

void StepState::sync() noexcept {
  try {
    has_loaded_ ? write() : load();
    has_failed_ = false;
  } catch (const std::exception& error) {
    if (std::exchange(has_failed_, true)) return;
    std::string cause = error.what();
    if (Database::failure_of(error) == Database::Failure::damaged)
      cause += message(": {}", damaged_state_advice);
    post_warning(element_, bus_code_for(ErrorKind::write),
                 message("the state of the {}s cannot be {}, so a restart may lose it: {}; trying again",
                         kind_, has_loaded_ ? "saved" : "read", cause));
  }
}

void StepState::load() {
  Texts texts;
  if (const std::shared_ptr<Database> database = store_->existing_database()) {
    database->query("SELECT name, value FROM step_state WHERE key = ? AND kind = ?",
                    {settings_.state_key, kind_},
                    [&](const Database::Row& row) { texts[row.text(0)] = row.text(1); });
    saved_in_ = database;
  }
  has_loaded_ = true;
  saved_ = texts;
  const std::scoped_lock lock(PendingSaves::all().mutex);
  loaded_ = std::move(texts);
}

void StepState::write() {
  PendingSaves& pending = PendingSaves::all();
  std::unique_lock lock(pending.mutex);
  if (awaited_ && Clock::now() > awaited_->deadline) stop_awaiting_locked();
  if (!unsaved_since_) return;
  Texts texts = std::exchange(unsaved_, {});
  // The time stays in `pending` until the texts are written. A save in the meantime gets its own.
  const Clock::time_point since = *std::exchange(unsaved_since_, std::nullopt);
  lock.unlock();
  try {
    for (const auto& [name, text] : texts) saved_[name] = text;
    const std::shared_ptr<Database> database = store_->database();
    database->transaction([&] {
      // If the folder was deleted, the new database gets the texts that have not changed too.
      for (const auto& [name, text] : saved_in_.lock() == database ? texts : saved_) {
        database->query("INSERT OR REPLACE INTO step_state (key, kind, name, value) VALUES (?, ?, ?, ?)",
                        {settings_.state_key, kind_, name, text});
      }
    });
    saved_in_ = database;
  } catch (...) {
    lock.lock();
    unsaved_.merge(texts);
    if (unsaved_since_) pending.times.erase(pending.times.find(*unsaved_since_));
    unsaved_since_ = since;
    throw;
  }
  lock.lock();
  pending.times.erase(pending.times.find(since));
  pending.changed.notify_all();
}

}  // namespace ocellus
