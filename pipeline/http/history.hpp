// What the monitor's page shows of a site's stores, as JSON.
#pragma once

#include "elements/support/store/reader.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/http/event_file.hpp"

namespace ocellus::pipeline {

/// It is immutable, and opens a store anew for each call. A store is named by its index.
class History {
 public:
  enum class Media : std::uint8_t { snapshot, clip };

  History() = default;
  explicit History(const Config& config);

  bool has_store() const { return !stores_.empty(); }
  /// The hours of a day, such as 2026-03-02 or "today", with their counts and the kinds of their events.
  std::string day_json(std::size_t store, const std::string& day) const;
  /// One page of events, the newest first.
  std::string events_json(std::size_t store, const StoreFilter& filter,
                          std::optional<EventPosition> after) const;

  /// Throws an Error of the kind `not_found` that says why, if there is no such file to serve.
  std::shared_ptr<EventFile> open_file(const std::string& event_id, Media media) const;

 private:
  std::optional<StoredEvent> find_event(const std::string& id) const;
  std::shared_ptr<EventFile> file_of(const StoredEvent& stored, Media media) const;
  StoreReader open_store(std::size_t store) const;

  std::vector<std::filesystem::path> stores_;
  /// The folders that the pipeline file names for what it writes.
  std::vector<std::filesystem::path> folders_;
  std::string timezone_;
};

}  // namespace ocellus::pipeline
