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
  /// Null if `record-uri` is copied instead.
  const std::shared_ptr<PacketFeed> packets_;
  const std::shared_ptr<FrameChannel> channel_;
  const std::shared_ptr<ReplayFilter> replays_ = std::make_shared<ReplayFilter>();
  const std::shared_ptr<RateLimit> rate_limit_;
  Backoff backoff_;
  /// A connection has given live frames.
  bool was_live_ = false;
  /// True from a live connection's failure until frames come again.
  bool is_lost_ = false;
  std::atomic<std::uint64_t> abandoned_ = 0;
  std::jthread thread_;
};

}  // namespace ocellus
