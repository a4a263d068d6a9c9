#pragma once

#include <gst/gst.h>

#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "elements/packets/kept_connections.hpp"
#include "elements/packets/packet.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Takes a source's packets, from one connection after another, to whatever copies them. Thread-safe.
class PacketFeed : public std::enable_shared_from_this<PacketFeed> {
 public:
  class Subscriber {
   public:
    virtual ~Subscriber() = default;
    /// Only a recording's packet may wait for room, and only until `closing` is requested.
    virtual void on_packet(const PacketPtr& packet, const std::stop_token& closing) = 0;
  };

  /// Why no packets come.
  struct Problem {
    std::string text;
    /// True if only a connection is lost, and false if the source has nothing that can be copied.
    bool is_outage = false;
  };

  /// The feed that belongs to an element, such as ocellussrc. It is created on first use.
  static std::shared_ptr<PacketFeed> of(GstElement* element);
  /// Makes this the feed of an element that has not started.
  void give_to(GstElement* element);

  void subscribe(const std::shared_ptr<Subscriber>& subscriber);
  bool has_subscribers() const;
  /// Numbers the packet, and ends any problem.
  void publish(Packet packet, const std::stop_token& closing);
  /// The highest time of any packet so far.
  std::optional<std::int64_t> latest_time() const;
  /// Estimates the packets' time at the moment of a capture time.
  std::int64_t time_at(std::int64_t utc) const;

  void set_problem(Problem problem);
  Problem problem() const;

  KeptConnections& kept_connections() { return kept_connections_; }

 private:
  KeptConnections kept_connections_;
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<Subscriber>> subscribers_;
  std::int64_t count_ = 0;
  std::optional<std::int64_t> latest_time_;
  /// The latest packet's time minus its capture time.
  std::int64_t utc_offset_ = 0;
  Problem problem_;
};

/// Records in a decoded frame the time of the packet that it came from.
void set_packet_time(GstBuffer* writable_buffer, std::int64_t time);
std::optional<std::int64_t> packet_time_of(GstBuffer* buffer);

}  // namespace ocellus
