#include "elements/base/reconnection.hpp"

#include <glib.h>

#include "runtime/core/check.hpp"

namespace ocellus {

void Reconnection::properties(PropertyTable<Reconnection>& table) {
  constexpr double day = 86400;
  table.add("reconnect", &Reconnection::reconnect, "Open a live source again when it fails, freezes or ends");
  table
      .add("timeout", &Reconnection::timeout,
           "Seconds without a frame after which a live source counts as frozen; 0 for never")
      .range(0, day);
  table.add("max-backoff", &Reconnection::max_backoff, "The most seconds between two tries")
      .range(0.001, day);
}

std::string Reconnection::frozen_after(std::chrono::duration<double> silence) const {
  return timeout > 0 && silence.count() >= timeout ? message("no frame has come for {} s", timeout) : "";
}

std::chrono::duration<double> Backoff::next(std::chrono::duration<double> lasted) {
  constexpr double first = 0.25;
  constexpr std::chrono::seconds long_enough(5);
  last_ = std::min(most_, lasted >= long_enough ? first : std::max(first, 2 * last_));
  return std::chrono::duration<double>(last_ * g_random_double_range(0.75, 1));
}

}  // namespace ocellus
