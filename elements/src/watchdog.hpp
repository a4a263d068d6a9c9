#pragma once

#include "elements/src/connection.hpp"

namespace ocellus {

/// Decides from a connection's status when it is over: it has ended, failed or frozen.
class Watchdog {
 public:
  /// How often the status should be looked at.
  static constexpr std::chrono::milliseconds interval{250};

  explicit Watchdog(const SourceSettings& settings) : settings_(settings) {}

  /// Returns true if the connection is over. Sets `status.failure` if that is because a deadline has passed.
  bool is_over(Connection::Status& status);
  /// The time from the first frame to the last.
  std::chrono::duration<double> uptime() const { return last_frame_ - first_frame_; }

 private:
  using Clock = Connection::Clock;

  void follow(const Connection::Status& status);

  const SourceSettings& settings_;
  Clock::time_point last_check_ = Clock::now();
  Clock::time_point first_frame_;
  Clock::time_point last_frame_;
  std::uint64_t activity_count_ = 0;
  std::uint64_t frames_ = 0;
  /// The time since the connection's `activity_count` last grew, or it was last busy.
  std::chrono::duration<double> silence_{};
  std::chrono::duration<double> time_without_frames_{};
};

}  // namespace ocellus
