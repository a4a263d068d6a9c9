#include "elements/support/store/reader.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "elements/support/store/event_row.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Adds the names to `values`, and returns their parameters as (?3, ?4).
std::string parameter_list(const std::vector<std::string>& names, std::vector<Database::Value>& values) {
  std::string list;
  for (const std::string& name : names) {
    values.emplace_back(name);
    list += message("{}?{}", list.empty() ? "(" : ", ", values.size());
  }
  return list + ")";
}

bool is_listed(const std::vector<std::string>& names, std::string_view name) {
  return names.empty() || std::ranges::find(names, name) != names.end();
}

}  // namespace

std::string StoreReader::timezone() {
  std::string name;
  database_->query("SELECT value FROM settings WHERE name = 'timezone'", {},
                   [&](const Database::Row& row) { name = row.text(0); });
  return name;
}

std::optional<EventPosition> StoreReader::read_events(const StoreFilter& filter, Order order,
                                                      std::optional<EventPosition> position,
                                                      std::int64_t limit,
                                                      const std::function<void(const StoredEvent&)>& visit) {
  const bool is_backward = order == Order::newest_first;
  Period period = filter.period;
  if (position && is_backward) period.end = std::min(period.end, position->time + 1);
  if (position && !is_backward) period.start = std::max(period.start, position->time);
  // One row more than is wanted shows whether there are more.
  std::vector<Database::Value> values{period.start, period.end, limit + 1};
  std::string sql =
      message("SELECT {}, rowid FROM events WHERE time >= ?1 AND time < ?2", event_column_names);
  if (position) {
    values.insert(values.end(), {position->time, position->row});
    sql += message(" AND (time != ?4 OR rowid {} ?5)", is_backward ? '<' : '>');
  }
  if (!filter.streams.empty()) sql += " AND stream IN " + parameter_list(filter.streams, values);
  if (!filter.names.empty())
    sql += message(" AND (type IN {0} OR label IN {0})", parameter_list(filter.names, values));
  sql += message(" ORDER BY time {0}, rowid {0} LIMIT ?3", is_backward ? "DESC" : "ASC");

  std::int64_t rows = 0;
  StoredEvent stored;
  database_->query_with(sql.c_str(), values, [&](const Database::Row& row) {
    if (++rows > limit) return;
    read_event(row, stored);
    position = {stored.time, row.integer(event_column_count)};
    visit(stored);
  });
  return rows > limit ? position : std::nullopt;
}

std::optional<StoredEvent> StoreReader::find_event(const std::string& id) {
  std::optional<StoredEvent> found;
  database_->query(message("SELECT {} FROM events WHERE event_id = ?", event_column_names).c_str(), {id},
                   [&](const Database::Row& row) { read_event(row, found.emplace()); });
  return found;
}

std::vector<StoreReader::Total> StoreReader::totals(const Period& period) {
  std::vector<Total> all;
  database_->query(
      "SELECT stream, type, label, count(*) FROM events WHERE time >= ? AND time < ? GROUP BY 1, 2, 3",
      {period.start, period.end}, [&](const Database::Row& row) {
        all.push_back({row.text(0), row.text(1), row.text(2), row.integer(3)});
      });
  return all;
}

std::optional<std::int64_t> StoreReader::next_event_time(std::int64_t time) {
  return database_->integer("SELECT min(time) FROM events WHERE time >= ?", {time});
}

std::vector<StoredCount> StoreReader::counts(const StoreFilter& filter) {
  std::map<std::tuple<std::string, std::string, std::string>, Zone::Count, std::less<>> sums;
  const auto add = [&](const Database::Row& row) {
    const std::tuple key(row.view(0), row.view(1), row.view(2));
    if (!is_listed(filter.streams, std::get<0>(key)) || !is_listed(filter.names, std::get<1>(key))) return;
    auto sum = sums.find(key);
    if (sum == sums.end()) sum = sums.emplace(key, Zone::Count()).first;
    sum->second.in += row.integer(3);
    sum->second.out += row.integer(4);
  };
  const auto add_events = [&](std::int64_t start, std::int64_t end) {
    if (start >= end) return;
    database_->query(
        "SELECT stream, label, class, type = 'enter' OR direction IS 'in', type = 'exit' OR direction IS "
        "'out' "
        "FROM events WHERE time >= ? AND time < ? AND type IN ('enter', 'exit', 'cross')",
        {start, end}, add);
  };
  // Whole quarters of an hour come from their sums, and the rest from the events.
  const auto [start, end] = filter.period;
  const std::int64_t first = std::min(round_down(start + count_milliseconds - 1, count_milliseconds), end);
  const std::int64_t last = std::max(round_down(end, count_milliseconds), first);
  add_events(start, first);
  database_->query(R"(SELECT stream, zone, class, "in", "out" FROM counts WHERE time >= ? AND time < ?)",
                   {first, last}, add);
  add_events(last, end);

  std::vector<StoredCount> all;
  all.reserve(sums.size());
  for (const auto& [key, count] : sums)
    all.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), count});
  return all;
}

}  // namespace ocellus
