// The Outlet that publishes to an MQTT or Kafka broker.
#pragma once

#include <gst/gst.h>

#include "elements/publish/broker_link.hpp"
#include "elements/publish/outlet.hpp"

namespace ocellus {

enum class Protocol : std::uint8_t { mqtt, kafka };

struct BrokerSettings : BrokerAccess {
  std::string topic;

  bool operator==(const BrokerSettings&) const = default;
};

/// Returns the settings with their defaults filled in. Throws on any mistake that can be found without
/// connecting.
BrokerSettings checked_broker_settings(Protocol protocol, BrokerSettings settings);

/// `settings` must come from checked_broker_settings(). Outlets with the same BrokerAccess share one
/// connection. Those that also have the same topic and `selection`, which names the frames that they are
/// sent, are one output and share its `backlog_size`. `element` posts the warnings and the delivery reports.
std::unique_ptr<Outlet> open_broker_outlet(Protocol protocol, const BrokerSettings& settings,
                                           const BacklogSettings& backlog, std::string_view selection,
                                           GstElement* element);

}  // namespace ocellus
