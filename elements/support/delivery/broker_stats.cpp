#include "elements/support/delivery/broker_stats.hpp"

#include <mutex>

namespace ocellus {
namespace {

std::mutex stats_mutex;
std::map<std::string, BrokerStats> stats_by_broker;

}  // namespace

BrokerStats& broker_stats(const std::string& broker) {
  const std::scoped_lock lock(stats_mutex);
  return stats_by_broker[broker];
}

std::map<std::string, const BrokerStats*> all_broker_stats() {
  const std::scoped_lock lock(stats_mutex);
  std::map<std::string, const BrokerStats*> all;
  for (const auto& [broker, stats] : stats_by_broker) all[broker] = &stats;
  return all;
}

}  // namespace ocellus
