// What an element knows of a reload: that another will take its place, and what the one before it has left.
#pragma once

#include <gst/gst.h>

#include <any>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "elements/base/frame_interval.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Passes what a step remembers of a live stream, such as its tracks, from an element to its successor.
class Succession {
 public:
  /// Holds that between the two, which never run at the same time.
  struct Slot {
    std::any state;
    /// The last frame's capture time, and the step that led to it.
    std::int64_t time = 0;
    double step_seconds = 0;
  };

  /// Call it before the element starts. An element with no slot takes nothing and leaves nothing.
  static void give_slot(GstElement* element, std::shared_ptr<Slot> slot);

  explicit Succession(GstElement* element);

  /// Call this for every frame. On the first, it returns what the predecessor has left, and turns `step` into
  /// the step from the predecessor's last frame.
  template <class State>
  std::optional<State> take(const FrameResults& frame, FrameStep& step) {
    std::any left = follow(frame, step);
    State* const state = std::any_cast<State>(&left);
    return state != nullptr ? std::optional<State>(std::move(*state)) : std::nullopt;
  }
  /// Call this when the element stops. If it has had no frame, its predecessor's state stays in the slot.
  template <class State>
  void leave(State state) {
    if (slot_ && has_started_) slot_->state = std::move(state);
  }

 private:
  std::any follow(const FrameResults& frame, FrameStep& step);

  std::shared_ptr<Slot> slot_;
  bool has_started_ = false;
};

/// It is set once a reload has given a source a successor.
using ReplacementFlag = std::shared_ptr<std::atomic<bool>>;

void give_replacement_flag(GstElement* bin, ReplacementFlag flag);
/// Whether the element's stream ends only for a reload. The camera is not analysed until it has ended, so an
/// output must not wait for a destination that fails.
bool is_being_replaced(GstElement* element);

}  // namespace ocellus
