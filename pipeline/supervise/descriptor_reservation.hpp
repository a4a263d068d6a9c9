#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Sets file descriptors aside for a source that is starting. GStreamer and GLib do not survive running out
/// of them, so a source that would not fit must not start, or it would take the running ones with it.
class DescriptorReservation {
 public:
  /// Waits if this source may fit once the other starting sources have opened their descriptors. Any thread
  /// may call `has_started`, which says that the source has opened what it needs.
  DescriptorReservation(const Source& source, std::function<bool()> has_started, const std::stop_token& stop);
  ~DescriptorReservation();
  DescriptorReservation(const DescriptorReservation&) = delete;
  DescriptorReservation& operator=(const DescriptorReservation&) = delete;

  bool is_granted() const { return is_granted_; }
  /// Whether the source is a camera, which can wait until there is room.
  bool may_retry() const { return may_retry_; }

 private:
  /// Grants or refuses the reservation. Returns false if that has to wait for other sources to finish
  /// starting.
  bool try_to_decide();

  const std::size_t count_;
  const bool may_retry_;
  const std::function<bool()> has_started_;
  std::chrono::steady_clock::time_point expiry_;
  bool is_granted_ = false;
};

}  // namespace ocellus::pipeline
