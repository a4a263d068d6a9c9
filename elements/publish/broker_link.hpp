// The interface of one connection to a message broker, implemented for MQTT and Kafka. A webhook counts as a
// broker too.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <utility>

#include "elements/publish/message.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

/// The address and the credentials of a broker.
struct BrokerAccess {
  enum class Sasl : std::uint8_t { plain, scram_sha_256, scram_sha_512 };

  /// HOST:PORT. Kafka accepts a comma-separated list.
  std::string address;
  std::string username;
  std::string password;
  Sasl sasl_mechanism = Sasl::plain;
  std::string client_id;
  bool tls = false;
  std::filesystem::path ca_file;
  std::filesystem::path cert_file;
  std::filesystem::path key_file;
  /// Where an MQTT client says whether it is online. If it is empty, the client does not.
  std::string status_topic = "ocellus-status/{host}";

  bool operator==(const BrokerAccess&) const = default;
};

/// A link's failure, after which the server does not want to be tried again for `delay`.
struct RetryAfter : Error {
  RetryAfter(const std::string& text, std::chrono::seconds delay) : Error(text), delay(delay) {}

  std::chrono::seconds delay;
};

/// Only one thread may use a link. A failure or a stop request throws, and the link cannot be used after
/// that.
class BrokerLink {
 public:
  /// The connection fails if the broker makes no progress for this long.
  static constexpr std::chrono::seconds timeout{15};

  BrokerLink() = default;
  BrokerLink(const BrokerLink&) = delete;
  BrokerLink& operator=(const BrokerLink&) = delete;
  virtual ~BrokerLink() = default;

  /// Sends the messages in order, and waits until the broker has accepted or rejected each. Given no
  /// messages, it only keeps the connection alive.
  virtual void deliver(std::span<Message> messages, const std::stop_token& stop) = 0;
  /// What the link has had to do without, although it delivers; otherwise empty.
  virtual std::string warning() const { return ""; }
};

/// These return once the broker has accepted the client.
std::unique_ptr<BrokerLink> connect_to_mqtt(const BrokerAccess& access, const std::stop_token& stop);
std::unique_ptr<BrokerLink> connect_to_kafka(const BrokerAccess& access, const std::stop_token& stop);

/// Calls `poll`, which waits briefly for the broker, until `outstanding` returns 0.
template <class Outstanding, class Poll>
void await_broker(const Outstanding& outstanding, const Poll& poll, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  auto deadline = Clock::now() + BrokerLink::timeout;
  for (auto before = outstanding(); before > 0;) {
    check(!stop.stop_requested(), "the connection was closed");
    check(Clock::now() < deadline, "no answer for {} seconds", BrokerLink::timeout.count());
    poll();
    if (std::exchange(before, outstanding()) > outstanding()) deadline = Clock::now() + BrokerLink::timeout;
  }
}

}  // namespace ocellus
