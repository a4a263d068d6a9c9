#include "elements/store/saved_events.hpp"

#include <algorithm>
#include <utility>

#include "elements/support/store/event_row.hpp"
#include "elements/support/written_files.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

SavedEvents::SavedEvents(const std::filesystem::path& folder, const std::filesystem::path& store)
    : state_(StateStore::of(folder)), store_(file_identity(store).string()) {
  state_->reserve_space();
}

SavedEvents::~SavedEvents() {
  state_->run([this] { load_and_write(); });
}

void SavedEvents::add(const StoredEvent& event) {
  const std::scoped_lock lock(mutex_);
  changes_[event.event.id] = event;
}

void SavedEvents::remove(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  // While the folder fails too, the changes must not outgrow the events that wait.
  if (const auto [change, is_new] = changes_.try_emplace(id); !is_new && change->second)
    changes_.erase(change);
}

void SavedEvents::sync() {
  std::unique_lock lock(mutex_);
  if ((has_loaded_ && changes_.empty() && !is_writing_) || (next_attempt_ && Clock::now() < *next_attempt_))
    return;
  lock.unlock();
  state_->post_and_wait_briefly(this, [this] { load_and_write(); });
}

std::vector<StoredEvent> SavedEvents::take_loaded() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(loaded_, {});
}

bool SavedEvents::is_complete() const {
  const std::scoped_lock lock(mutex_);
  return !is_writing_ &&
         std::ranges::none_of(changes_, [](const auto& change) { return change.second.has_value(); });
}

std::optional<std::string> SavedEvents::take_warning() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(warning_, std::nullopt);
}

void SavedEvents::load_and_write() noexcept {
  std::unique_lock lock(mutex_);
  Changes changes = std::exchange(changes_, {});
  const bool must_load = !has_loaded_;
  is_writing_ = !changes.empty();
  lock.unlock();
  try {
    if (must_load) {
      std::vector<StoredEvent> events = load();
      const std::scoped_lock loading(mutex_);
      loaded_ = std::move(events);
      has_loaded_ = true;
    }
    if (!changes.empty()) write(changes);
    lock.lock();
    next_attempt_.reset();
  } catch (const std::exception& error) {
    lock.lock();
    changes_.merge(changes);
    if (!next_attempt_) {
      warning_ =
          message("the events that wait for {} cannot be {}, so a restart may lose them: {}; trying again",
                  store_, has_loaded_ ? "saved" : "read", error.what());
    }
    next_attempt_ = Clock::now() + std::chrono::seconds(1);
  }
  is_writing_ = false;
}

std::vector<StoredEvent> SavedEvents::load() const {
  std::vector<StoredEvent> events;
  if (const std::shared_ptr<Database> database = state_->existing_database()) {
    database->query(message("SELECT {} FROM unstored_events WHERE store = ?", event_column_names).c_str(),
                    {store_}, [&](const Database::Row& row) { read_event(row, events.emplace_back()); });
  }
  return events;
}

void SavedEvents::write(const Changes& changes) const {
  const std::string insert = message("INSERT OR IGNORE INTO unstored_events ({}, store) VALUES ({}, ?)",
                                     event_column_names, event_parameters);
  const std::shared_ptr<Database> database = state_->database();
  database->transaction([&] {
    for (const auto& [id, event] : changes) {
      if (!event) {
        database->query("DELETE FROM unstored_events WHERE store = ? AND event_id = ?", {store_, id});
        continue;
      }
      std::vector<Database::Value> values = event_values(*event);
      values.emplace_back(store_);
      database->query_with(insert.c_str(), values);
    }
    database->execute("PRAGMA incremental_vacuum");
  });
}

}  // namespace ocellus
