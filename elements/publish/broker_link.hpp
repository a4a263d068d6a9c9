// One connection to a message broker, whichever protocol it speaks.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {

struct BrokerAccess {
  enum class Sasl : std::uint8_t { plain, scram_sha_256, scram_sha_512 };

  /// HOST:PORT; for Kafka, several between commas.
  std::string address;
  std::string username;
  std::string password;
  Sasl sasl_mechanism = Sasl::plain;
  std::string client_id;
  bool tls = false;
  std::filesystem::path ca_file;
  std::filesystem::path cert_file;
  std::filesystem::path key_file;

  bool operator==(const BrokerAccess&) const = default;
};

struct Message {
  /// A refusal is of this letter, or of any with its topic.
  enum class Status : std::uint8_t { waiting, delivered, rejected, topic_rejected };

  std::string topic;
  std::string stream;
  std::string text;
  Status status = Status::waiting;
  /// Why the broker will never take it.
  std::string rejection;
  /// Its place in the order of posting, from 1.
  std::uint64_t number = 0;
};

/// For one thread. A failure is thrown, and so is a stop; after that the link is of no more use.
class BrokerLink {
 public:
  /// A broker that makes no headway for this long has failed.
  static constexpr std::chrono::seconds patience{15};

  BrokerLink() = default;
  BrokerLink(const BrokerLink&) = delete;
  BrokerLink& operator=(const BrokerLink&) = delete;
  virtual ~BrokerLink() = default;

  /// Sends the letters in order, and waits until the broker has settled the status of each. With none, it
  /// keeps the connection alive.
  virtual void deliver(std::span<Message> letters, const std::stop_token& stop) = 0;
};

/// These return once the broker has accepted the client.
std::unique_ptr<BrokerLink> connect_to_mqtt(const BrokerAccess& access, const std::stop_token& stop);
std::unique_ptr<BrokerLink> connect_to_kafka(const BrokerAccess& access, const std::stop_token& stop);

/// Calls `serve`, which waits a little for the broker, until nothing is `outstanding`.
template <class Outstanding, class Serve>
void await_broker(const Outstanding& outstanding, const Serve& serve, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  auto deadline = Clock::now() + BrokerLink::patience;
  for (auto before = outstanding(); before > 0;) {
    check(!stop.stop_requested(), "the connection was closed");
    check(Clock::now() < deadline, "no answer for {} seconds", BrokerLink::patience.count());
    serve();
    if (std::exchange(before, outstanding()) > outstanding()) deadline = Clock::now() + BrokerLink::patience;
  }
}

}  // namespace ocellus
