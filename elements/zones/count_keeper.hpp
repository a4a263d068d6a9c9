// Carries a live stream's counts, and the objects inside its areas, from one run to the next.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "elements/base/step_state.hpp"
#include "elements/zones/counter.hpp"

namespace ocellus {

class CountKeeper {
 public:
  /// `reset` is the element's, which applies beside each zone's own.
  CountKeeper(const std::vector<ZoneSettings>& zones, const std::string& reset, const StateSettings& settings,
              GstElement* element);

  /// Call these for every frame, before and after the counter has it.
  void restore(const FrameResults& frame, ZoneCounter& counter);
  /// It may add events to the frame, which invalidates `events`.
  void save_changes(const Frame& frame, std::span<const Event> events, const ZoneCounter& counter);
  /// Call this when the element stops.
  void finish(const ZoneCounter& counter);

 private:
  /// Saves the areas that hold objects, whose places and times change without an event.
  void save_stays(const ZoneCounter& counter);
  void restore_zone(std::size_t zone, SavedZone saved, ZoneCounter& counter);
  void save(std::size_t zone, const ZoneCounter& counter);
  std::string text_of(std::size_t zone, const ZoneCounter& counter) const;

  StepState state_;
  std::vector<SavedZone::Resets> resets_;
  /// The capture times of the latest frame, and of the last call of save_stays().
  std::int64_t now_ = 0;
  std::int64_t stays_saved_at_ = 0;
  std::chrono::steady_clock::time_point last_frame_;
};

}  // namespace ocellus
