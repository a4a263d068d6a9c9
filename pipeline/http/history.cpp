#include "pipeline/http/history.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "elements/meta/provenance.hpp"
#include "elements/support/files/file_pattern.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

constexpr std::int64_t events_on_a_page = 24;

std::string json_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// A file appears some time after its event: a picture once it is encoded, and a clip once it has ended.
bool may_be_in_progress(const StoredEvent& stored, History::Media media) {
  const std::int64_t age = (utc_now() / 1'000'000) - stored.time;
  return age >= 0 && age < (media == History::Media::clip ? 120'000 : 10'000);
}

const std::string& path_of(const StoredEvent& stored, History::Media media) {
  return media == History::Media::clip ? stored.event.clip : stored.event.snapshot;
}

}  // namespace

History::History(const Config& config) {
  std::set<std::filesystem::path> folders;
  for (const Source& entry : config.sources) {
    if (entry.stream_count() == 0) continue;
    Source source = entry.stream(0);
    timezone_ = source.timezone;
    for (const std::filesystem::path& pattern : entry.written_files())
      folders.insert(FilePattern(pattern).root());
    for (const Step* step : source.steps_with("path")) {
      if (step->kind != "store") continue;
      const std::filesystem::path path = std::filesystem::absolute(value_text(step->properties.at("path")));
      if (std::ranges::count(stores_, path) == 0) stores_.push_back(path);
    }
  }
  folders_.assign(folders.begin(), folders.end());
}

StoreReader History::open_store(std::size_t store) const {
  std::error_code ignored;
  if (store >= stores_.size() || !exists(stores_[store], ignored))
    fail_as(ErrorKind::not_found, "Nothing has been stored yet.");
  return StoreReader(stores_[store]);
}

std::string History::day_json(std::size_t store, const std::string& day) const {
  StoreReader reader = open_store(store);
  const std::string timezone = timezone_.empty() ? reader.timezone() : timezone_;
  const Calendar calendar{TimeZone(timezone)};
  const std::int64_t now = utc_now() / 1'000'000;
  const Period whole = calendar.period_at(
      with_error_kind(ErrorKind::settings, [&] { return calendar.parse(day, now); }), day_milliseconds);
  const auto date = [&](std::int64_t time) { return calendar.format(time).substr(0, 10); };

  nlohmann::json json{{"day", date(whole.start)}, {"previous", date(whole.start - 1)},
                      {"next", date(whole.end)},  {"today", date(now)},
                      {"timezone", timezone},     {"now", now}};
  for (const std::filesystem::path& path : stores_) json["stores"].push_back(path.filename().string());
  json["totals"] = nlohmann::json::array();
  for (const auto& [stream, type, label, events] : reader.totals(whole))
    json["totals"].push_back({{"stream", stream}, {"type", type}, {"label", label}, {"events", events}});
  for (Period hour{.end = whole.start}; hour.end < whole.end;) {
    hour = calendar.period_at(hour.end, hour_milliseconds);
    nlohmann::json counts = nlohmann::json::array();
    for (const auto& [stream, zone, label, count] : reader.counts({hour}))
      counts.push_back(
          {{"stream", stream}, {"zone", zone}, {"class", label}, {"in", count.in}, {"out", count.out}});
    json["hours"].push_back({{"start", hour.start},
                             {"end", hour.end},
                             {"time", calendar.format(hour.start)},
                             {"counts", counts}});
  }
  return json_text(json);
}

std::string History::events_json(std::size_t store, const StoreFilter& filter,
                                 std::optional<EventPosition> after) const {
  StoreReader reader = open_store(store);
  const Calendar calendar(TimeZone(timezone_.empty() ? reader.timezone() : timezone_));
  nlohmann::json events = nlohmann::json::array();
  const auto add = [&](const StoredEvent& stored) {
    const auto state = [&](Media media) {
      if (path_of(stored, media).empty()) return "none";
      return file_of(stored, media) ? "ready" : may_be_in_progress(stored, media) ? "pending" : "gone";
    };
    const Event& event = stored.event;
    events.push_back({{"id", event.id},
                      {"time", calendar.format(stored.time)},
                      {"stream", stored.stream},
                      {"type", event.type},
                      {"label", event.label},
                      {"class", event.object_label},
                      {"direction", event.direction},
                      {"zone", event.zone},
                      {"count", event.count.value_or(0)},
                      {"seconds", static_cast<double>(event.end - event.start) / 1e9},
                      {"snapshot", state(Media::snapshot)},
                      {"clip", state(Media::clip)}});
  };
  const auto next =
      reader.read_events(filter, StoreReader::Order::newest_first, after, events_on_a_page, add);
  nlohmann::json json{{"events", std::move(events)}};
  if (next) json["next"] = {{"time", next->time}, {"row", next->row}};
  return json_text(json);
}

std::optional<StoredEvent> History::find_event(const std::string& id) const {
  std::exception_ptr failure;
  for (const std::filesystem::path& store : stores_) {
    try {
      if (std::optional<StoredEvent> found = StoreReader(store).find_event(id)) return found;
    } catch (const Error& error) {
      // Another store may still have the event.
      if (origin_of(error, {}).kind != ErrorKind::not_found) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  return std::nullopt;
}

std::shared_ptr<EventFile> History::file_of(const StoredEvent& stored, Media media) const {
  std::shared_ptr<EventFile> file = EventFile::open(path_of(stored, media), folders_);
  return file && file->media_type().starts_with(media == Media::clip ? "video/" : "image/") ? file : nullptr;
}

std::shared_ptr<EventFile> History::open_file(const std::string& event_id, Media media) const {
  const std::optional<StoredEvent> stored = find_event(event_id);
  if (!stored) fail_as(ErrorKind::not_found, "The store has no such event.");
  if (std::shared_ptr<EventFile> file = file_of(*stored, media)) return file;
  const char* const noun = media == Media::clip ? "clip" : "picture";
  if (path_of(*stored, media).empty()) fail_as(ErrorKind::not_found, "This event has no {}.", noun);
  if (may_be_in_progress(*stored, media)) fail_as(ErrorKind::not_found, "The {} is not ready yet.", noun);
  fail_as(ErrorKind::not_found, "The {} is not on the disk. Retention may have deleted it.", noun);
}

}  // namespace ocellus::pipeline
