#pragma once

#include <map>

#include "ocellus/results.hpp"

namespace ocellus {

/// Whom something remembered belongs to.
struct StateKey {
  /// 0 for the stream itself.
  std::int64_t track_id = 0;
  int tile = 0;
  auto operator<=>(const StateKey&) const = default;
};

/// A value for each owner, which is freed when the owner has ended.
template <class T>
class StateMap {
 public:
  /// No tracker says when it gives up, so a track has ended once it has been away for this many frames.
  static constexpr std::int64_t frames_to_end = 300;

  /// Once for every frame, analysed or not.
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
      return entry.first.track_id != 0 && frames_ - entry.second.last_seen >= frames_to_end;
    });
  }

  T& operator[](const StateKey& owner) {
    return entries_.try_emplace(owner, Entry{T(), frames_}).first->second.value;
  }
  /// Null if nothing is remembered.
  const T* find(const StateKey& owner) const {
    const auto entry = entries_.find(owner);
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
