#include "elements/base/step_state.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

#include "elements/meta/buffer_lifetime.hpp"
#include "elements/meta/stream.hpp"
#include "elements/support/delivery/damage.hpp"
#include "elements/support/delivery/state_store.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/refs.hpp"
#include "elements/support/store/event_row.hpp"
#include "models/results/events.hpp"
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
  *self_ = nullptr;
  for (const auto& [id, deadline] : std::map(awaited_)) forget_event_locked(id);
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
  unsaved_.texts[name] = std::move(text);
  start_saving_locked();
}

void StepState::save_with_events(Texts texts, const Frame& frame, std::string_view type) {
  if (texts.empty()) return;
  FrameResults& results = frame.edit_results();
  std::vector<const Event*> events;
  for (const Event& event : results.events) {
    if (event.id.empty() && event.type == type && texts.contains(event.label)) events.push_back(&event);
  }
  assign_event_ids(results);

  std::unique_lock lock(PendingSaves::all().mutex);
  for (auto& [name, text] : texts) unsaved_.texts[name] = std::move(text);
  for (const Event* event : events)
    unsaved_.events[event->id] = {results.capture_time.value_or(0) / 1'000'000, settings_.state_key, *event};
  start_saving_locked();
  lock.unlock();
  if (events.empty()) return;
  // A later step may report the event, and it does not wait for saves as an output does.
  store_->post_and_wait_briefly(this, [this] { sync(); });
  for (const Event* event : events) await_outputs(frame, event->id);
}

void StepState::repeat_events(const Frame& frame, std::string_view type, const std::string& label) {
  if (!is_kept_) return;
  std::erase_if(left_events_, [&](const StoredEvent& left) {
    if (left.event.type != type || left.event.label != label) return false;
    FrameResults& results = frame.edit_results();
    Event& event = results.events.emplace_back(left.event);
    // Its times and its track were those of the earlier run. It ended before this one, whatever the clock
    // says.
    const std::int64_t age = results.capture_time.value_or(0) - (left.time * 1'000'000);
    event.end = std::min<std::int64_t>(frame.time.value_or(0) - age, -1);
    event.start = event.end - (left.event.end - left.event.start);
    event.track_id = 0;
    await_outputs(frame, event.id);
    return true;
  });
}

void StepState::start_saving_locked() {
  if (unsaved_since_) return;
  unsaved_since_ = *PendingSaves::all().times.insert(Clock::now());
  store_->post([this] { sync(); });
}

void StepState::await_outputs(const Frame& frame, const std::string& event_id) {
  // An output that fails holds on to its frames, and meanwhile a crash loop must not flood the others.
  constexpr std::chrono::seconds max_wait(2);
  call_after_release(frame.buffer, [self = self_, event_id] {
    const std::scoped_lock releasing(PendingSaves::all().mutex);
    if (*self != nullptr) (*self)->forget_event_locked(event_id);
  });
  const std::scoped_lock lock(PendingSaves::all().mutex);
  awaited_[event_id] = Clock::now() + max_wait;
}

void StepState::forget_event_locked(const std::string& event_id) {
  if (awaited_.erase(event_id) == 0) return;
  // An event that has not been written yet needs no removal.
  if (unsaved_.events.erase(event_id) > 0) return;
  unsaved_.events[event_id] = std::nullopt;
  start_saving_locked();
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
    left_events_.clear();
    database->query(
        message("SELECT {} FROM unreported_events WHERE stream = ? ORDER BY event_id", event_column_names)
            .c_str(),
        {settings_.state_key},
        [&](const Database::Row& row) { read_event(row, left_events_.emplace_back()); });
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
  for (const auto& [id, deadline] : std::map(awaited_)) {
    if (Clock::now() > deadline) forget_event_locked(id);
  }
  if (!unsaved_since_) return;
  Changes changes = std::exchange(unsaved_, {});
  // The time stays in `pending` until the changes are written. A save in the meantime gets its own.
  const Clock::time_point since = *std::exchange(unsaved_since_, std::nullopt);
  lock.unlock();
  try {
    commit(changes);
  } catch (...) {
    lock.lock();
    unsaved_.texts.merge(changes.texts);
    unsaved_.events.merge(changes.events);
    if (unsaved_since_) pending.times.erase(pending.times.find(*unsaved_since_));
    unsaved_since_ = since;
    throw;
  }
  lock.lock();
  pending.times.erase(pending.times.find(since));
  pending.changed.notify_all();
}

void StepState::commit(const Changes& changes) {
  for (const auto& [name, text] : changes.texts) saved_[name] = text;
  const std::string insert =
      message("REPLACE INTO unreported_events ({}) VALUES ({})", event_column_names, event_parameters);
  const std::shared_ptr<Database> database = store_->database();
  database->transaction([&] {
    // If the folder was deleted, the new database gets the texts that have not changed too.
    for (const auto& [name, text] : saved_in_.lock() == database ? changes.texts : saved_) {
      database->query("REPLACE INTO step_state (key, kind, name, value) VALUES (?, ?, ?, ?)",
                      {settings_.state_key, kind_, name, text});
    }
    for (const auto& [id, event] : changes.events) {
      if (event) {
        database->query_with(insert.c_str(), event_values(*event));
      } else {
        database->query("DELETE FROM unreported_events WHERE event_id = ?", {id});
      }
    }
  });
  saved_in_ = database;
}

}  // namespace ocellus
