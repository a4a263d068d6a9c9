// Carries messages to a broker in a thread of its own, so that video never waits for one.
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

/// Delivers in order, and at least once: what was under way when a connection broke is sent again. Any thread
/// may use it.
class DeliveryQueue {
 public:
  using Connect = std::function<std::unique_ptr<BrokerLink>(const std::stop_token&)>;

  /// `broker` names it in messages and metrics.
  DeliveryQueue(std::string broker, Connect connect);
  ~DeliveryQueue();
  DeliveryQueue(const DeliveryQueue&) = delete;
  DeliveryQueue& operator=(const DeliveryQueue&) = delete;

  /// Beyond this many bytes, the oldest letters are dropped.
  void set_capacity(std::size_t bytes);
  /// Never waits. Returns the letter's number.
  std::uint64_t post(Message letter);
  bool is_idle() const;
  /// Waits until the letters up to that number are settled, or `abandoned` says so. It is an error if none
  /// is delivered for `patience`.
  void drain(std::uint64_t number, std::chrono::duration<double> patience,
             const std::function<bool()>& abandoned);
  /// What has happened since anyone last asked, for the log. Losses come every ten seconds at most, unless
  /// `all` are asked for.
  std::vector<std::string> take_warnings(bool all = false);

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  /// A topic that the broker has refused is not tried again for a while: some brokers hang up each time,
  /// which would starve the other topics.
  struct Ban {
    Clock::time_point until;
    std::string why;
  };

  void run(const std::stop_token& stop);
  void carry_batch(BrokerLink& link, std::size_t max_letters, const std::stop_token& stop);
  void settle_batch();
  void note_trouble(const std::string& trouble);
  void lose_locked(std::string why);
  void trim_locked();
  std::size_t unsettled_locked(std::uint64_t up_to) const;

  const std::string broker_;
  const Connect connect_;
  BrokerStats& counts_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Message> backlog_;
  /// Taken from the front of the backlog. Their fates are the thread's alone.
  std::vector<Message> batch_;
  std::map<std::string, Ban> bans_;
  std::size_t backlog_bytes_ = 0;
  std::size_t capacity_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t delivered_ = 0;
  /// Why the broker cannot be reached; empty if it can.
  std::string trouble_;
  std::vector<std::string> news_;
  std::int64_t unreported_losses_ = 0;
  std::string cause_of_loss_;
  std::optional<Clock::time_point> last_loss_report_;
  std::jthread thread_;
};

}  // namespace ocellus
