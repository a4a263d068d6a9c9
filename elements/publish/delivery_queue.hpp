// Delivers messages to a broker from a background thread, so that video never waits for the broker.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "elements/publish/broker_link.hpp"
#include "elements/support/broker_stats.hpp"

namespace ocellus {

/// Delivers in order and at least once: messages that were in flight when a connection broke are sent again.
/// Any thread may use it. It outlives any one element, so it logs in the category ocellus-pipeline.
class DeliveryQueue {
 public:
  using Connect = std::function<std::unique_ptr<BrokerLink>(const std::stop_token&)>;

  /// `broker` is the broker's name in warnings, logs and metrics.
  DeliveryQueue(std::string broker, Connect connect);
  ~DeliveryQueue();
  DeliveryQueue(const DeliveryQueue&) = delete;
  DeliveryQueue& operator=(const DeliveryQueue&) = delete;

  /// Sets the size of the backlog. When it is exceeded, the oldest messages are dropped.
  void set_capacity(std::size_t bytes);
  /// Queues a message without blocking, and returns its sequence number.
  std::uint64_t post(Message entry);
  bool is_idle() const;
  /// Waits until every message up to `number` is delivered or lost, or `is_cancelled` returns true. Throws if
  /// no message is delivered for `timeout`.
  void drain(std::uint64_t number, std::chrono::duration<double> timeout,
             const std::function<bool()>& is_cancelled);
  /// Returns the warnings since the last call. Lost messages are reported at most every ten seconds, unless
  /// `all` is set.
  std::vector<std::string> take_warnings(bool all = false);

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  /// A topic that the broker has rejected is not tried again for a while: some brokers disconnect on each
  /// rejection, which would starve the other topics.
  struct Ban {
    Clock::time_point until;
    std::string reason;
  };

  void run(const std::stop_token& stop);
  void deliver_batch(BrokerLink& link, std::size_t max_messages, const std::stop_token& stop);
  void finish_batch();
  void set_connection_error(const std::string& error);
  void count_loss_locked(std::string reason);
  void trim_locked();
  std::size_t pending_locked(std::uint64_t up_to) const;

  const std::string broker_;
  const Connect connect_;
  BrokerStats& stats_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Message> backlog_;
  /// The messages in flight, taken from the front of the backlog. Only the delivery thread accesses their
  /// status.
  std::vector<Message> batch_;
  std::map<std::string, Ban> bans_;
  std::size_t backlog_bytes_ = 0;
  std::size_t capacity_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t delivered_ = 0;
  /// Why the broker cannot be reached; empty if it can.
  std::string connection_error_;
  std::vector<std::string> warnings_;
  std::int64_t unreported_losses_ = 0;
  std::string cause_of_loss_;
  std::optional<Clock::time_point> last_loss_report_;
  std::jthread thread_;
};

}  // namespace ocellus
