#include "elements/support/store/reports.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::int64_t rows_at_once = 5000;

std::string integer_if(bool is_set, std::int64_t value) { return is_set ? std::to_string(value) : ""; }

std::string duration_text(const Event& event) {
  return event.end > event.start
             ? message("{}", std::round(static_cast<double>(event.end - event.start) / 1e6) / 1e3)
             : "";
}

std::string confidence_text(const Event& event) {
  return event.confidence ? message("{}", std::round(double{*event.confidence} * 1e6) / 1e6) : "";
}

/// JSON has the names that events have in the other outputs.
std::vector<RowPrinter::Column> event_columns(RowFormat format) {
  if (format == RowFormat::table)
    return {{"time"},    {"stream"},   {"type"},     {"label"}, {"class"},
            {"details"}, {"event_id"}, {"snapshot"}, {"clip"}};
  const bool is_json = format == RowFormat::json;
  return {{"time"},
          {.name = "stream", .is_always_there = true},
          {"type"},
          {.name = "label", .is_always_there = true},
          {is_json ? "roi_type" : "class"},
          {"direction"},
          {"zone"},
          {"count", true},
          {is_json ? "id" : "track_id", true},
          {"confidence", true},
          {"duration", true},
          {"event_id"},
          {"snapshot"},
          {"clip"},
          {"frame", true},
          {"run"},
          {"file"}};
}

/// As "in", "12.4 s" or "3 in floor, 30 s".
std::string details_of(const Event& event) {
  std::string text = event.direction;
  if (!event.zone.empty()) text = event.count ? message("{} in {}", *event.count, event.zone) : event.zone;
  if (event.end > event.start) text += message("{}{} s", text.empty() ? "" : ", ", duration_text(event));
  return text;
}

}  // namespace

std::int64_t print_events(StoreReader& store, const StoreFilter& filter, const Calendar& calendar,
                          RowFormat format, std::FILE* file) {
  RowPrinter printer(format, event_columns(format), file);
  std::int64_t rows = 0;
  const auto print = [&](const StoredEvent& stored) {
    ++rows;
    const Event& event = stored.event;
    const std::string time =
        format == RowFormat::json ? utc_text(stored.time * 1'000'000) : calendar.format(stored.time);
    if (format == RowFormat::table) {
      return printer.add({time, stored.stream, event.type, event.label, event.object_label, details_of(event),
                          event.id, event.snapshot, event.clip});
    }
    printer.add({time, stored.stream, event.type, event.label, event.object_label, event.direction,
                 event.zone, integer_if(event.count.has_value(), event.count.value_or(0)),
                 integer_if(event.track_id != 0, event.track_id), confidence_text(event),
                 duration_text(event), event.id, event.snapshot, event.clip,
                 integer_if(stored.frame >= 0, stored.frame), stored.run, stored.file});
  };
  std::optional<EventPosition> position;
  do {
    position = store.read_events(filter, StoreReader::Order::oldest_first, position, rows_at_once, print);
    printer.flush();
  } while (position);
  return rows;
}

std::int64_t print_counts(StoreReader& store, const StoreFilter& filter, std::int64_t every,
                          const Calendar& calendar, RowFormat format, std::FILE* file) {
  RowPrinter printer(format,
                     {{"time"},
                      {"stream", false, true},
                      {"zone", false, true},
                      {"class", false, true},
                      {"in", true},
                      {"out", true}},
                     file);
  std::int64_t rows = 0;
  std::int64_t flushed_rows = 0;
  std::optional<std::int64_t> next = store.next_event_time(filter.period.start);
  const std::int64_t origin = filter.period.start > Period().start ? filter.period.start : next.value_or(0);
  for (StoreFilter part = filter; next && *next < filter.period.end;
       next = store.next_event_time(part.period.end)) {
    const Period period = calendar.period_at(*next, every, origin);
    part.period = {std::max(period.start, filter.period.start), std::min(period.end, filter.period.end)};
    const std::string time = calendar.format(period.start);
    for (const auto& [stream, zone, label, count] : store.counts(part)) {
      printer.add({time, stream, zone, label, std::to_string(count.in), std::to_string(count.out)});
      ++rows;
    }
    if (rows - flushed_rows < rows_at_once) continue;
    printer.flush();
    flushed_rows = rows;
  }
  printer.flush();
  return rows;
}

}  // namespace ocellus
