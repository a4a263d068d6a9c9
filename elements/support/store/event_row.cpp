#include "elements/support/store/event_row.hpp"

#include <cmath>

namespace ocellus {
namespace {

Database::Value text_or_null(std::string_view text) {
  return text.empty() ? Database::Value(std::monostate()) : text;
}

template <class Number>
Database::Value number_if(bool is_set, Number number) {
  return is_set ? Database::Value(number) : std::monostate();
}

}  // namespace

std::vector<Database::Value> event_values(const StoredEvent& stored) {
  const Event& event = stored.event;
  return {
      stored.time,
      stored.stream,
      event.id,
      event.type,
      event.label,
      event.object_label,
      text_or_null(event.direction),
      text_or_null(event.zone),
      number_if(event.count.has_value(), std::int64_t{event.count.value_or(0)}),
      number_if(event.track_id != 0, event.track_id),
      number_if(event.confidence && std::isfinite(*event.confidence), double{event.confidence.value_or(0)}),
      number_if(event.end > event.start, static_cast<double>(event.end - event.start) / 1e9),
      text_or_null(event.snapshot),
      text_or_null(event.clip),
      number_if(stored.frame >= 0, stored.frame),
      text_or_null(stored.run),
      text_or_null(stored.file)};
}

void read_event(const Database::Row& row, StoredEvent& stored) {
  Event& event = stored.event;
  stored.time = row.integer(0);
  stored.stream = row.view(1);
  event.id = row.view(2);
  event.type = row.view(3);
  event.label = row.view(4);
  event.object_label = row.view(5);
  event.direction = row.view(6);
  event.zone = row.view(7);
  event.count = row.is_null(8) ? std::nullopt : std::optional(static_cast<int>(row.integer(8)));
  event.track_id = row.integer(9);
  event.confidence = row.is_null(10) ? std::nullopt : std::optional(static_cast<float>(row.number(10)));
  event.end = std::llround(row.number(11) * 1e9);
  event.snapshot = row.view(12);
  event.clip = row.view(13);
  stored.frame = row.is_null(14) ? -1 : row.integer(14);
  stored.run = row.view(15);
  stored.file = row.view(16);
}

}  // namespace ocellus
