// Reconnection settings: when a live source counts as frozen, and how long to wait between attempts.
#pragma once

#include <chrono>
#include <stop_token>

#include "elements/base/property.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct Reconnection {
  bool reconnect = true;
  /// Both are in seconds.
  double timeout = 10;
  double max_backoff = 15;

  static void properties(PropertyTable<Reconnection>& table);
  /// Returns the error text for a stream whose last frame came `silence` ago, or "" if that is within the
  /// timeout.
  std::string describe_freeze(std::chrono::duration<double> silence) const;
};

/// Exponential backoff, with jitter so that cameras that failed together do not all reconnect at once.
class Backoff {
 public:
  explicit Backoff(const Reconnection& settings) : max_delay_(settings.max_backoff) {}

  /// Returns the delay after a connection that delivered frames for `uptime`. A stable connection resets the
  /// backoff.
  std::chrono::duration<double> next(std::chrono::duration<double> uptime);

 private:
  double max_delay_;
  double last_delay_ = 0;
};

/// Returns false if a stop request interrupted the sleep.
bool sleep_until(std::chrono::steady_clock::time_point time, const std::stop_token& stop);

}  // namespace ocellus
