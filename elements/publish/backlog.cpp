#include "elements/publish/backlog.hpp"

#include <algorithm>
#include <utility>

namespace ocellus {

Backlog::~Backlog() {
  stats_.waiting -= static_cast<std::int64_t>(count());
  stats_.lost += std::ssize(unsaved_);
}

void Backlog::set_capacity(const std::string& output, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  outputs_[output].capacity = bytes;
}

bool Backlog::has_room_for(const Message& entry) const {
  const std::scoped_lock lock(mutex_);
  const OutputPart& part = outputs_.at(entry.output);
  // Messages in flight may come back, so they need room too.
  std::size_t bytes = part.bytes;
  for (const Entries* entries : {&part.plain, &part.events}) {
    for (auto each = entries->begin(); each != entries->end() && each->is_in_flight; ++each)
      bytes += each->bytes;
  }
  return bytes == 0 || bytes + entry.bytes() <= part.capacity;
}

std::int64_t Backlog::add(Message entry) {
  entry.text.shrink_to_fit();
  const std::scoped_lock lock(mutex_);
  entry.number = ++last_number_;
  OutputPart& part = outputs_[entry.output];
  part.entries(entry.has_event).push_back(make_counted_entry_locked(entry, entry.bytes()));
  part.bytes += entry.bytes();
  unsaved_.emplace(last_number_, Unsaved{std::move(entry), Clock::now()});
  trim_locked(part);
  return last_number_;
}

std::size_t Backlog::count(std::int64_t up_to) const {
  const std::scoped_lock lock(mutex_);
  std::ptrdiff_t count = 0;
  for (const auto& [name, part] : outputs_) {
    for (const Entries* entries : {&part.plain, &part.events})
      count += std::ranges::upper_bound(*entries, up_to, {}, &Entry::number) - entries->begin();
  }
  return static_cast<std::size_t>(count);
}

std::size_t Backlog::unsaved_count() const {
  const std::scoped_lock lock(mutex_);
  return unsaved_.size();
}

std::vector<Message> Backlog::take(std::size_t max_messages, std::size_t max_bytes) {
  struct Candidate {
    Entry* entry;
    const std::string* output;
    bool has_event;
  };
  const std::scoped_lock lock(mutex_);
  std::vector<Candidate> oldest;
  for (auto& [name, part] : outputs_) {
    for (const bool has_event : {false, true}) {
      Entries& entries = part.entries(has_event);
      for (std::size_t i = 0; i < std::min(max_messages, entries.size()); ++i)
        oldest.push_back({&entries[i], &name, has_event});
    }
  }
  std::ranges::sort(oldest, {}, [](const Candidate& each) { return each.entry->number; });

  std::vector<Message> batch;
  std::size_t bytes = 0;
  for (const auto& [entry, output, has_event] : oldest) {
    if (batch.size() == max_messages || bytes >= max_bytes) break;
    entry->is_in_flight = true;
    bytes += entry->bytes;
    outputs_[*output].bytes -= entry->bytes;
    batch.push_back(message_locked(*output, has_event, *entry));
  }
  return batch;
}

void Backlog::settle(const Message& entry) {
  const std::scoped_lock lock(mutex_);
  const Place place = find_locked(entry);
  if (entry.status == Message::Status::delivered) {
    ++stats_.delivered;
    return remove_locked(place);
  }
  place.entry->is_in_flight = false;
  place.part.bytes += place.entry->bytes;
  trim_locked(place.part);
}

void Backlog::lose(const Message& entry, std::string cause) {
  const std::scoped_lock lock(mutex_);
  lose_locked(find_locked(entry), std::move(cause));
}

Backlog::Losses Backlog::take_losses() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(losses_, {});
}

std::int64_t Backlog::take_lost_count(const std::string& output, const std::string& stream) {
  const std::scoped_lock lock(mutex_);
  Streams& streams = outputs_[output].streams;
  const auto counts = streams.find(stream);
  if (counts == streams.end()) return 0;
  const std::int64_t lost = std::exchange(counts->second.lost, 0);
  if (counts->second.waiting == 0) streams.erase(counts);
  return lost;
}

std::vector<Message> Backlog::unsaved(Clock::time_point time, std::size_t max_bytes) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Message> messages;
  std::size_t bytes = 0;
  for (const auto& [number, each] : unsaved_) {
    if (each.since > time || bytes >= max_bytes) break;
    bytes += messages.emplace_back(each.message).bytes();
  }
  return messages;
}

void Backlog::mark_saved(const Message& entry) {
  const std::scoped_lock lock(mutex_);
  if (const Place place = find_locked(entry); place.exists()) {
    place.entry->row = entry.row;
    unsaved_.erase(entry.number);
  } else {
    obsolete_rows_.push_back(entry.row);
  }
}

void Backlog::add_saved(const Message& entry, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  arriving_[{entry.output, entry.has_event}].push_back(make_counted_entry_locked(entry, bytes));
}

void Backlog::finish_adding_saved() {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, arrived] : std::exchange(arriving_, {})) {
    OutputPart& part = outputs_[key.first];
    Entries& entries = part.entries(key.second);
    for (const Entry& entry : arrived) part.bytes += entry.bytes;
    entries.insert(entries.end(), arrived.begin(), arrived.end());
    std::ranges::sort(entries, {}, &Entry::number);
  }
  for (auto& [name, part] : outputs_) trim_locked(part);
}

std::vector<Message> Backlog::saved() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Message> messages;
  for (const auto& [name, part] : outputs_) {
    for (const Entries* entries : {&part.plain, &part.events}) {
      for (const Entry& entry : *entries) {
        if (entry.row != 0) messages.push_back(message_locked(name, entries == &part.events, entry));
      }
    }
  }
  return messages;
}

void Backlog::mark_unsaved(Message entry) {
  const std::scoped_lock lock(mutex_);
  const Place place = find_locked(entry);
  if (!place.exists()) return;
  entry.row = place.entry->row = 0;
  unsaved_.emplace(place.entry->number, Unsaved{std::move(entry), {}});
}

void Backlog::refresh(Message& entry) {
  const std::scoped_lock lock(mutex_);
  entry = message_locked(entry.output, entry.has_event, *find_locked(entry).entry);
}

std::vector<std::int64_t> Backlog::take_obsolete_rows() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(obsolete_rows_, {});
}

Backlog::Place Backlog::find_locked(const Message& entry) {
  OutputPart& part = outputs_[entry.output];
  Entries& entries = part.entries(entry.has_event);
  const auto found = std::ranges::lower_bound(entries, entry.number, {}, &Entry::number);
  return {part, entries, found != entries.end() && found->number == entry.number ? found : entries.end()};
}

Backlog::Entry Backlog::make_counted_entry_locked(const Message& entry, std::size_t bytes) {
  const auto stream = outputs_[entry.output].streams.try_emplace(entry.stream).first;
  ++stream->second.waiting;
  ++stats_.waiting;
  return {entry.number, entry.row, stream, static_cast<std::uint32_t>(bytes)};
}

Message Backlog::message_locked(const std::string& output, bool has_event, const Entry& entry) const {
  if (entry.row == 0) return unsaved_.at(entry.number).message;
  return {.stream = entry.stream->first,
          .output = output,
          .has_event = has_event,
          .number = entry.number,
          .row = entry.row};
}

void Backlog::trim_locked(OutputPart& part) {
  for (Entries* entries : {&part.plain, &part.events}) {
    while (part.bytes > part.capacity) {
      const auto oldest = std::ranges::find(*entries, false, &Entry::is_in_flight);
      // A message that exceeds the size limit all by itself is kept.
      if (oldest == entries->end() || oldest->bytes == part.bytes) break;
      lose_locked({part, *entries, oldest}, "the backlog is full");
    }
  }
}

void Backlog::lose_locked(const Place& place, std::string cause) {
  losses_ = {losses_.count + 1, std::move(cause)};
  ++place.entry->stream->second.lost;
  ++stats_.lost;
  remove_locked(place);
}

void Backlog::remove_locked(const Place& place) {
  const Entry entry = *place.entry;
  place.entries.erase(place.entry);
  unsaved_.erase(entry.number);
  if (entry.row != 0) obsolete_rows_.push_back(entry.row);
  if (!entry.is_in_flight) place.part.bytes -= entry.bytes;
  --stats_.waiting;
  StreamCounts& counts = entry.stream->second;
  if (--counts.waiting == 0 && counts.lost == 0) place.part.streams.erase(entry.stream);
}

}  // namespace ocellus
