#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "elements/support/delivery/state_store.hpp"
#include "elements/support/store/schema.hpp"

namespace ocellus {

/// A copy, in the state folder, of the events that wait for one store. A store ignores an id that it has, so
/// it does no harm if a kill leaves a stored event here, or if several processes load the same ones.
/// Thread-safe.
class SavedEvents {
 public:
  SavedEvents(const std::filesystem::path& folder, const std::filesystem::path& store);
  /// Waits for the last changes to be written.
  ~SavedEvents();
  SavedEvents(const SavedEvents&) = delete;
  SavedEvents& operator=(const SavedEvents&) = delete;

  /// These two only note a change.
  void add(const StoredEvent& event);
  void remove(const std::string& id);
  /// Has the changes written, and what earlier runs left loaded. It waits only a moment for the disk.
  void sync();

  std::vector<StoredEvent> take_loaded();
  /// Whether every event that was added is on the disk.
  bool is_complete() const;
  /// Says why events cannot be saved or loaded, once for each time that this begins.
  std::optional<std::string> take_warning();

 private:
  using Clock = std::chrono::steady_clock;
  /// By the event's id. An empty value is a removal.
  using Changes = std::map<std::string, std::optional<StoredEvent>>;

  /// These three run in the state store's thread.
  void load_and_write() noexcept;
  std::vector<StoredEvent> load() const;
  void write(const Changes& changes) const;

  const std::shared_ptr<StateStore> state_;
  const std::string store_;

  mutable std::mutex mutex_;
  Changes changes_;
  bool is_writing_ = false;
  bool has_loaded_ = false;
  std::vector<StoredEvent> loaded_;
  /// Set while the folder fails.
  std::optional<Clock::time_point> next_attempt_;
  std::optional<std::string> warning_;
};

}  // namespace ocellus
