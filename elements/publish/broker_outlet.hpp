#pragma once

#include <gst/gst.h>

#include "elements/publish/broker_link.hpp"
#include "elements/publish/outlet.hpp"

namespace ocellus {

enum class Protocol : std::uint8_t { mqtt, kafka };

struct BrokerSettings : BrokerAccess {
  std::string topic;
  /// In MiB.
  double backlog_size = 64;
  double drain_timeout = 5;

  bool operator==(const BrokerSettings&) const = default;
};

/// With the defaults filled in. What can be known to be wrong without connecting is an error.
BrokerSettings checked_broker_settings(Protocol protocol, BrokerSettings settings);

/// For checked settings. All who reach a broker in the same way share one connection and one backlog, which
/// outlives them until it is empty. Its troubles become warnings of the element.
std::shared_ptr<Outlet> open_broker_outlet(Protocol protocol, const BrokerSettings& settings,
                                           GstElement* element);

}  // namespace ocellus
