#pragma once

#include <map>

#include "ocellus/results.hpp"

namespace ocellus {

/// The key of per-stream, per-track or per-tile state.
struct StateKey {
  /// 0 for state that belongs to the whole stream rather than to a tracked object.
  std::int64_t track_id = 0;
  int tile = 0;
  auto operator<=>(const StateKey&) const = default;
};

/// Holds a value for each state key, and frees a track's values when the track has ended.
template <class T>
class StateMap {
 public:
  /// Trackers do not report the end of a track, so it counts as ended after this many frames without it.
  static constexpr std::int64_t max_missing_frames = 300;

  /// Frees the state of tracks that have ended. Call this once for every frame, analysed or not.
  void follow(const FrameResults& results) {
    ++frames_;
    if (entries_.empty()) return;
    for (const Object& object : results.objects) {
      for (auto entry = entries_.lower_bound({object.track_id});
           entry != entries_.end() && entry->first.track_id == object.track_id; ++entry) {
        entry->second.last_seen = frames_;
      }
    }
    std::erase_if(entries_, [&](const auto& entry) {
      return entry.first.track_id != 0 && frames_ - entry.second.last_seen >= max_missing_frames;
    });
  }

  T& operator[](const StateKey& key) {
    return entries_.try_emplace(key, Entry{T(), frames_}).first->second.value;
  }
  /// Returns null if the key has no value.
  const T* find(const StateKey& key) const {
    const auto entry = entries_.find(key);
    return entry != entries_.end() ? &entry->second.value : nullptr;
  }
  std::size_t size() const { return entries_.size(); }
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    T value;
    std::int64_t last_seen;
  };

  std::map<StateKey, Entry> entries_;
  std::int64_t frames_ = 0;
};

}  // namespace ocellus
