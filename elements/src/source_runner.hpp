#pragma once

#include <atomic>
#include <thread>

#include "elements/src/connection.hpp"

namespace ocellus {

/// Supervises a source of any kind: opens one Connection after another, watches each, and waits between them.
/// Its thread makes no GStreamer call that can block, so it keeps every deadline. A connection's errors, EOS
/// and flushes never reach the outer pipeline.
class SourceRunner {
 public:
  /// A runner that only copies fills the element's PacketFeed, and reports its failures there.
  enum class Role : std::uint8_t { decode, copy };

  /// `element` posts a warning when a live source is lost, and an info message when frames resume.
  SourceRunner(SourceSettings settings, GstElement* element, Role role = Role::decode);

  FrameChannel& channel() const { return *channel_; }
  /// How many connections could not be stopped in time, and were left behind.
  std::uint64_t abandoned() const { return abandoned_; }

 private:
  using Clock = Connection::Clock;

  struct Outcome {
    Connection::Status status;
    std::chrono::duration<double> uptime{};
  };

  /// A connection that a runner has left to its successor, with what their setups share.
  struct Kept {
    std::shared_ptr<Connection> connection;
    std::shared_ptr<FrameChannel> channel;
    std::shared_ptr<ReplayFilter> replays;
    std::shared_ptr<RateLimit> rate_limit;
  };

  /// Returns what an earlier runner has left, or else new parts and no connection.
  Kept take_kept() const;
  /// Returns false if no successor wants the connection, or if it is of no use.
  bool keep(const std::shared_ptr<Connection>& connection, const Connection::Status& status) const;

  void run(const std::stop_token& stop);
  /// Reads the source through one connection. Returns when to open the next, or nothing at the source's end.
  std::optional<Clock::time_point> read_once(const std::stop_token& stop);
  Connection::Setup next_setup() const;
  Outcome watch(Connection& connection, const std::stop_token& stop);
  void on_connected(const Connection::Status& status);
  void pass_on_warnings(Connection& connection) const;
  /// Returns when to open the next connection, or else ends the channel and returns nothing.
  std::optional<Clock::time_point> plan_next(const Outcome& outcome, Clock::time_point opened);
  void report_outage(const BusError& failure);
  void end(const std::optional<BusError>& failure);
  void close(Connection& connection, const std::stop_token& stop);
  BusError with_address(const BusError& failure) const;

  const SourceSettings settings_;
  GstElement* element_;
  const Role role_;
  const std::shared_ptr<PacketFeed> feed_;
  /// The same, or null if `record-uri` is copied instead.
  const std::shared_ptr<PacketFeed> packets_;
  /// The thread takes its connection, if it has one, in place of opening the first.
  Kept first_;
  const std::shared_ptr<FrameChannel> channel_;
  Backoff backoff_;
  /// A connection has given live frames.
  bool was_live_ = false;
  /// True from a live connection's failure until frames come again.
  bool is_lost_ = false;
  std::atomic<std::uint64_t> abandoned_ = 0;
  std::jthread thread_;
};

}  // namespace ocellus
