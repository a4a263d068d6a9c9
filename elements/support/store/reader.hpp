// Reads a store's events and counts, also while it is written.
#pragma once

#include "elements/support/calendar.hpp"
#include "elements/support/store/schema.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// An empty list selects everything.
struct StoreFilter {
  Period period;
  std::vector<std::string> streams;
  /// The types or labels of events, or the zones of counts.
  std::vector<std::string> names;
};

struct StoredCount {
  std::string stream;
  std::string zone;
  std::string label;
  Zone::Count count;
};

/// A place in the order of events. `row` orders those of one millisecond.
struct EventPosition {
  std::int64_t time = 0;
  std::int64_t row = 0;
};

/// It holds no lock between its queries, so a caller that is slow does not make the store's log grow.
class StoreReader {
 public:
  enum class Order : std::uint8_t { oldest_first, newest_first };

  /// How many events one stream has of one type and label.
  struct Total {
    std::string stream;
    std::string type;
    std::string label;
    std::int64_t events = 0;
  };

  explicit StoreReader(const std::filesystem::path& path) : database_(open_store_to_read(path)) {}

  /// The name of the site's time zone, or empty for the system's.
  std::string timezone();

  /// Visits up to `limit` events that come after `position`. Returns the position from which to go on, or
  /// nothing if there are no more events.
  std::optional<EventPosition> read_events(const StoreFilter& filter, Order order,
                                           std::optional<EventPosition> position, std::int64_t limit,
                                           const std::function<void(const StoredEvent&)>& visit);
  std::optional<StoredEvent> find_event(const std::string& id);
  std::vector<Total> totals(const Period& period);

  /// The time of the first event at or after `time`.
  std::optional<std::int64_t> next_event_time(std::int64_t time);
  /// The counts of exactly the filter's period, sorted by stream, zone and class.
  std::vector<StoredCount> counts(const StoreFilter& filter);

 private:
  std::unique_ptr<Database> database_;
};

}  // namespace ocellus
