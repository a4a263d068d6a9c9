#include "elements/support/broker_stats.hpp"

#include <mutex>

namespace ocellus {
namespace {

std::mutex deliveries_mutex;
std::map<std::string, Deliveries> deliveries_by_broker;

}  // namespace

Deliveries& deliveries_to(const std::string& broker) {
  const std::scoped_lock lock(deliveries_mutex);
  return deliveries_by_broker[broker];
}

std::map<std::string, const Deliveries*> all_deliveries() {
  const std::scoped_lock lock(deliveries_mutex);
  std::map<std::string, const Deliveries*> all;
  for (const auto& [broker, deliveries] : deliveries_by_broker) all[broker] = &deliveries;
  return all;
}

}  // namespace ocellus
