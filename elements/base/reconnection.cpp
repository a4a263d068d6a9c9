#include "elements/base/reconnection.hpp"

#include <glib.h>

#include <condition_variable>
#include <mutex>

#include "runtime/core/check.hpp"

namespace ocellus {

void Reconnection::properties(PropertyTable<Reconnection>& table) {
  constexpr double day = 86400;
  table.add("reconnect", &Reconnection::reconnect,
            "Reconnect to a live source when it fails, freezes or ends");
  table
      .add("timeout", &Reconnection::timeout,
           "Seconds without a frame or a packet after which a source counts as frozen; 0 disables this")
      .range(0, day)
      .in(Unit::seconds);
  table
      .add("max-backoff", &Reconnection::max_backoff,
           "The longest delay between reconnection attempts, in seconds")
      .range(0.001, day)
      .in(Unit::seconds);
}

std::string Reconnection::describe_freeze(std::chrono::duration<double> silence) const {
  return timeout > 0 && silence.count() >= timeout ? message("no frame has come for {} s", timeout) : "";
}

std::chrono::duration<double> Backoff::next(std::chrono::duration<double> uptime) {
  constexpr double first_delay = 0.25;
  constexpr std::chrono::seconds stable_uptime(5);
  last_delay_ =
      std::min(max_delay_, uptime >= stable_uptime ? first_delay : std::max(first_delay, 2 * last_delay_));
  return std::chrono::duration<double>(last_delay_ * g_random_double_range(0.75, 1));
}

bool sleep_until(std::chrono::steady_clock::time_point time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_until(lock, stop, time, [&] { return stop.stop_requested(); });
}

}  // namespace ocellus
