#include "elements/store/analysis.hpp"

#include <glib.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "elements/store/store_file.hpp"
#include "elements/support/picture_folder.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

namespace fs = std::filesystem;

/// A file is known by its size and samples of its content, so that it may be renamed, and its name reused.
std::string samples_of(const fs::path& path) {
  std::error_code error;
  const auto size = static_cast<std::streamoff>(file_size(path, error));
  std::string sample(static_cast<std::size_t>(std::clamp<std::streamoff>(size, 0, 1 << 16)), '\0');
  std::ifstream file(path, std::ios::binary);
  std::string samples = std::to_string(size);
  for (std::streamoff part = 0; part <= 4; ++part) {
    file.seekg((size - std::ssize(sample)) * part / 4).read(sample.data(), std::ssize(sample));
    samples += sample;
  }
  return samples;
}

std::string identity_of(const std::string& uri, std::optional<std::int64_t> start, bool has_content) {
  const Ref<gchar> path(g_filename_from_uri(uri.c_str(), nullptr, nullptr));
  std::error_code error;
  if (path && fs::is_regular_file(path.get(), error)) return samples_of(path.get());
  if (path && fs::is_directory(path.get(), error)) {
    const std::vector<fs::path> pictures = pictures_in_order(path.get());
    std::string identity = std::to_string(pictures.size());
    for (std::size_t part = 0; part <= 4; ++part)
      identity += samples_of(pictures[(pictures.size() - 1) * part / 4]);
    return identity;
  }
  // One address may give another recording each day, so it counts only if there is nothing better.
  if (!has_content && start && !uri.empty()) return uri + " " + std::to_string(*start);
  return Ref<gchar>(g_uuid_string_random()).get();
}

std::string fingerprint_of(const std::string& identity) {
  const Ref<gchar> digest(
      g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity.data(), std::ssize(identity)));
  return {digest.get(), 16};
}

}  // namespace

Analysis::Analysis(std::string stream, const std::string& uri, std::optional<std::int64_t> start,
                   bool has_content)
    : stream_(std::move(stream)),
      given_start_(start),
      recording_(fingerprint_of(identity_of(uri, start, has_content))),
      start_(start.value_or(g_get_real_time() / 1000)) {}

void Analysis::advance(std::int64_t position, std::int64_t length, std::string content) {
  if (!content.empty()) content_ = std::move(content);
  length_ = length;
  position_ = position;
  if (!added_until_) added_until_ = position - 1;
}

void Analysis::add(std::vector<StoredEvent> events) {
  has_events_ |= !events.empty();
  unstored_.push_back({*added_until_, position_, std::move(events)});
  added_until_ = std::max(*added_until_, position_);
  for (Other& other : others_) {
    if (is_alike(other)) other.alike_until = std::max(other.alike_until, position_);
  }
}

void Analysis::restart() {
  if (added_until_) add({});
  added_until_.reset();
}

bool Analysis::is_alike(const Other& other) const {
  return covers(other) || (!content_.empty() && other.content.starts_with(content_));
}

bool Analysis::may_lie_within(const Other& other) const {
  return is_alike(other) && !covers(other) && other.content.starts_with(known_content());
}

bool Analysis::is_undecided() const {
  return std::ranges::any_of(others_, [&](const Other& other) { return may_lie_within(other); });
}

void Analysis::identify(Database& database) {
  // A clip that is tried in a camera's place must not add to the camera's counts.
  if (database.integer("SELECT 1 FROM cameras WHERE stream = ?", {stream_})) stream_ += " (recording)";
  database.query("SELECT start, content FROM recordings WHERE stream = ? AND recording = ?",
                 {stream_, recording_}, [&](const Database::Row& row) {
                   start_ = row.integer(0);
                   stored_content_ = row.text(1);
                 });
  move_start(database, given_start_.value_or(start_));
  database.query(
      "SELECT recording, start, content FROM recordings "
      "WHERE stream = ? AND recording != ? AND content != '' ORDER BY analysed",
      {stream_, recording_}, [&](const Database::Row& row) {
        Other other{row.text(0), row.integer(1), row.text(2), position_};
        if (is_alike(other)) others_.push_back(std::move(other));
      });
  is_identified_ = true;
}

void Analysis::move_start(Database& database, std::int64_t start) {
  if (start == start_) return;
  database.query("UPDATE events SET time = time + ? WHERE time >= ? AND stream = ? AND recording = ?",
                 {start - start_, start_, stream_, recording_});
  database.query("UPDATE recordings SET start = ? WHERE stream = ? AND recording = ?",
                 {start, stream_, recording_});
  start_ = start;
}

void Analysis::erase_recording(Database& database, const std::string& recording, std::int64_t start) const {
  erase_events(database, recording, start, G_MAXINT64);
  database.query("DELETE FROM recordings WHERE stream = ? AND recording = ?", {stream_, recording});
}

void Analysis::erase_events(Database& database, const std::string& recording, std::int64_t first,
                            std::int64_t last) const {
  database.query("DELETE FROM events WHERE time >= ? AND time <= ? AND stream = ? AND recording = ?",
                 {first, last, stream_, recording});
}

/// The frames are those of the longer recording, so their events are right for it, even if this run is of
/// another that begins alike. Stored under this run's own name, they would be missing from the longer one
/// once that other had replaced them.
void Analysis::join_longer_recording(Database& database) {
  const Other* longer = nullptr;
  for (const Other& other : others_) {
    if (may_lie_within(other) && (longer == nullptr || longer->start != given_start_)) longer = &other;
  }
  if (longer == nullptr) return;
  erase_recording(database, recording_, start_);
  recording_ = longer->recording;
  start_ = longer->start;
  others_.clear();
  // The last frame also stands for those that `fps` has left out after it.
  erase_events(database, recording_, start_, time_at(position_) + std::max<std::int64_t>(length_ - 1, 0));
  if (!database.integer("SELECT 1 FROM events WHERE time >= ? AND stream = ? AND recording = ? LIMIT 1",
                        {start_, stream_, recording_}))
    move_start(database, given_start_.value_or(start_));
}

void Analysis::replace_others(Database& database) {
  std::int64_t start = start_;
  for (const Other& other : others_) {
    if (covers(other)) {
      erase_recording(database, other.recording, other.start);
      start = given_start_.value_or(other.start);
    } else if (other.start == start_) {
      // The same frames at the same times are counted once, even if the recordings go on to differ.
      erase_events(database, other.recording, start_, time_at(other.alike_until));
    }
  }
  move_start(database, start);
  std::erase_if(others_, [&](const Other& other) { return covers(other) || !is_alike(other); });
}

void Analysis::store(Database& database, bool is_last) {
  if (!is_identified_) identify(database);
  if (is_last) {
    add({});
    join_longer_recording(database);
  }
  if (is_undecided()) return;
  replace_others(database);
  const std::int64_t now = g_get_real_time() / 1000;
  if (has_events_) {
    // An earlier run over the same file may have come further.
    database.query(
        "INSERT INTO recordings VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE "
        "SET start = ?3, analysed = ?4, content = iif(instr(content, ?5) = 1, content, ?5)",
        {stream_, recording_, start_, now, content_});
  }
  for (Stretch& stretch : std::exchange(unstored_, {})) {
    erase_events(database, recording_, time_at(stretch.after) + 1, time_at(stretch.until));
    for (StoredEvent& event : stretch.events) {
      event.time = time_at(stretch.until);
      event.stream = stream_;
      insert_event(database, event, recording_, now);
    }
  }
}

}  // namespace ocellus
