// Message counts for each message broker, such as an MQTT server. The ocelluspublish elements update them,
// and the metrics report them.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct BrokerStats {
  std::atomic<std::int64_t> delivered = 0;
  std::atomic<std::int64_t> lost = 0;
  std::atomic<std::int64_t> waiting = 0;
  /// How many connections to the broker are failing now.
  std::atomic<int> failing = 0;
};

/// The counts last as long as the process, so restarting a source does not reset its losses.
BrokerStats& broker_stats(const std::string& broker);
std::map<std::string, const BrokerStats*> all_broker_stats();

}  // namespace ocellus
