#include "elements/store/analysis.hpp"

#include <glib.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "elements/store/store_file.hpp"
#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

/// A file is known by its size and samples of its content, so that it may be renamed, and its name reused.
std::string fingerprint_of(const std::string& uri) {
  std::string identity = uri.empty() ? Ref<gchar>(g_uuid_string_random()).get() : uri;
  const Ref<gchar> path(g_filename_from_uri(uri.c_str(), nullptr, nullptr));
  std::error_code error;
  if (path && std::filesystem::is_regular_file(path.get(), error)) {
    const auto size = static_cast<std::streamoff>(std::filesystem::file_size(path.get(), error));
    std::string sample(static_cast<std::size_t>(std::clamp<std::streamoff>(size, 0, 1 << 16)), '\0');
    std::ifstream file(path.get(), std::ios::binary);
    identity = std::to_string(size);
    for (std::streamoff part = 0; part <= 4; ++part) {
      file.seekg((size - std::ssize(sample)) * part / 4).read(sample.data(), std::ssize(sample));
      identity += sample;
    }
  }
  const Ref<gchar> digest(
      g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity.data(), std::ssize(identity)));
  return {digest.get(), 16};
}

}  // namespace

Analysis::Analysis(std::string stream, const std::string& uri, bool has_start_time)
    : stream_(std::move(stream)),
      has_start_time_(has_start_time),
      recording_(has_start_time ? "dated" : fingerprint_of(uri)),
      start_(has_start_time ? 0 : g_get_real_time() / 1000) {}

void Analysis::advance(std::int64_t position) {
  position_ = position;
  if (!stored_until_) stored_until_ = position - 1;
}

void Analysis::identify(Database& database) {
  // A clip that is tried in a camera's place must not add to the camera's counts.
  if (database.integer("SELECT 1 FROM cameras WHERE stream = ?", {stream_})) stream_ += " (recording)";
  start_ =
      database
          .integer("SELECT start FROM recordings WHERE stream = ? AND recording = ?", {stream_, recording_})
          .value_or(start_);
  is_identified_ = true;
}

void Analysis::store(Database& database, std::vector<StoredEvent> events) {
  if (!is_identified_) identify(database);
  database.query("DELETE FROM events WHERE time > ? AND time <= ? AND stream = ? AND recording = ?",
                 {start_ + *stored_until_, start_ + position_, stream_, recording_});
  const std::int64_t now = g_get_real_time() / 1000;
  if (!has_start_time_ && !events.empty())
    database.query("REPLACE INTO recordings VALUES (?, ?, ?, ?)", {stream_, recording_, start_, now});
  for (StoredEvent& event : events) {
    event.time = start_ + position_;
    event.stream = stream_;
    insert_event(database, event, recording_, now);
  }
}

}  // namespace ocellus
