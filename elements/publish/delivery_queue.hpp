// Delivers messages to a broker or a webhook from a background thread, so that a camera never waits for it.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "elements/publish/backlog_warnings.hpp"
#include "elements/publish/broker_link.hpp"

namespace ocellus {

/// Delivers in order and at least once: messages that were in flight when a connection broke are sent again.
/// Any thread may use it. It outlives any one element, so it logs in the category ocellus-pipeline.
class DeliveryQueue {
 public:
  using Connect = std::function<std::unique_ptr<BrokerLink>(const std::stop_token&)>;

  struct Settings {
    /// The broker's name in warnings, logs and metrics.
    std::string broker;
    /// Names the broker and the user in the state folder.
    std::string destination;
    /// The state folder. Without one, the backlog is only in memory.
    std::filesystem::path state;
    /// How many messages a link is given at a time.
    std::size_t max_batch = 256;
    /// The pause between attempts doubles up to 2 seconds. In a long outage it grows on up to this.
    std::chrono::seconds max_retry_delay{2};
  };

  /// How long a caller is prepared to wait.
  struct Patience {
    /// The longest time in which no message is delivered.
    std::chrono::duration<double> timeout;
    std::function<bool()> is_cancelled;
  };

  DeliveryQueue(const Settings& settings, Connect connect);
  ~DeliveryQueue();
  DeliveryQueue(const DeliveryQueue&) = delete;
  DeliveryQueue& operator=(const DeliveryQueue&) = delete;

  /// Each element calls these as it starts and stops. `capacity` is the size limit, in bytes, of the backlog
  /// of its `output`. The queue logs only while it has an element, since GStreamer may be gone after that.
  void attach(const std::string& output, std::size_t capacity);
  void detach();

  /// Puts the messages that earlier processes saved of this stream in front of its new ones.
  void claim(const std::string& stream);
  /// Queues a message without blocking, and returns its number.
  std::int64_t post(Message entry);
  /// These return false if the timeout passes. The first waits until posting `entry` would lose nothing, and
  /// the second until every message up to `number` is delivered or lost.
  bool wait_for_room(const Message& entry, const Patience& patience);
  bool drain(std::int64_t number, const Patience& patience);
  /// Says how many messages up to `number` are still waiting, and why. Empty if there are none.
  std::string describe_undelivered(std::int64_t number) const;
  /// Writes the backlog to the state folder now. Returns whether the process could end without a loss.
  bool save();
  /// The same for a camera's thread, which a hung disk must not hold up.
  void save_promptly() {
    if (saver_) saver_->save_promptly();
  }

  /// Why messages are not being delivered; empty if they are.
  std::string error() const;
  std::int64_t take_lost_count(const std::string& output, const std::string& stream);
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

  bool wait_until(const std::function<bool()>& is_done, const Patience& patience);
  void log(const char* what) const;
  void pause(Clock::duration time, const std::stop_token& stop);
  void set_error(const std::string& error);

  /// The functions below are for the delivery thread.
  void run(const std::stop_token& stop);
  Clock::duration next_retry_delay();
  void pass_on_warning(const BrokerLink& link);
  void deliver_all(BrokerLink& link, const std::stop_token& stop);
  void take_batch(std::size_t max_messages, const std::stop_token& stop);
  std::string finish_batch();

  const std::string broker_;
  const std::size_t max_batch_;
  const Clock::duration max_retry_delay_;
  const Connect connect_;
  BrokerStats& stats_;
  Backlog backlog_;
  std::optional<BacklogSaver> saver_;

  /// Only the delivery thread uses these.
  std::vector<Message> batch_;
  std::map<std::string, Ban> bans_;
  Clock::duration retry_delay_{};
  Clock::time_point outage_start_;
  std::string link_warning_;
  /// Since when the broker has refused every message that it was sent.
  std::optional<Clock::time_point> refused_since_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  int elements_ = 0;
  std::uint64_t delivered_ = 0;
  std::string error_;
  BacklogWarnings warnings_;
  std::jthread thread_;
};

}  // namespace ocellus
