#include "elements/support/broker_stats.hpp"

#include <mutex>

namespace ocellus {
namespace {

std::mutex deliveries_mutex;
std::map<std::string, BrokerStats> deliveries_by_broker;

}  // namespace

BrokerStats& broker_stats(const std::string& broker) {
  const std::scoped_lock lock(deliveries_mutex);
  return deliveries_by_broker[broker];
}

std::map<std::string, const BrokerStats*> all_broker_stats() {
  const std::scoped_lock lock(deliveries_mutex);
  std::map<std::string, const BrokerStats*> all;
  for (const auto& [broker, deliveries] : deliveries_by_broker) all[broker] = &deliveries;
  return all;
}

}  // namespace ocellus
