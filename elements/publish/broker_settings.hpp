// The settings of an MQTT or Kafka broker.
#pragma once

#include "elements/publish/broker_link.hpp"
#include "elements/publish/remote_outlet.hpp"

namespace ocellus {

enum class Protocol : std::uint8_t { mqtt, kafka };

struct BrokerSettings : BrokerAccess {
  std::string topic;

  bool operator==(const BrokerSettings&) const = default;
};

/// Throws if the login is incomplete or a certificate cannot be read. Sets `tls` if there is a certificate.
void check_credentials(BrokerAccess& settings);
/// Returns the settings with their defaults filled in. Throws on any mistake that can be found without
/// connecting.
BrokerSettings checked_broker_settings(Protocol protocol, BrokerSettings settings);

/// These take the result of checked_broker_settings(). The second throws unless the broker accepts the
/// client.
Remote broker_remote(Protocol protocol, const BrokerSettings& settings);
void probe_broker(Protocol protocol, const BrokerSettings& given, const std::stop_token& stop);

}  // namespace ocellus
