#include "elements/publish/delivery_queue.hpp"

#include <algorithm>
#include <cstdio>

#include "elements/support/logging.hpp"

namespace ocellus {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_batch_messages = 256;
constexpr std::size_t max_batch_bytes = 1 << 20;
constexpr std::size_t max_warnings = 16;
constexpr auto ban_time = 30s;
constexpr auto min_retry_delay = 250ms;
constexpr auto max_retry_delay = 2000ms;

std::size_t bytes_of(const Message& entry) {
  return sizeof entry + entry.topic.size() + entry.stream.size() + entry.text.size();
}

std::string count_text(std::size_t count) { return message("{} message{}", count, count == 1 ? "" : "s"); }

/// Removes the full stop from a library's error text, so that more text can follow it.
std::string without_full_stop(std::string text) {
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

DeliveryQueue::DeliveryQueue(std::string broker, Connect connect)
    : broker_(std::move(broker)),
      connect_(std::move(connect)),
      stats_(broker_stats(broker_)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

DeliveryQueue::~DeliveryQueue() {
  thread_.request_stop();
  thread_.join();
  if (!connection_error_.empty()) --stats_.failing;
  stats_.waiting -= std::ssize(backlog_);
  stats_.lost += std::ssize(backlog_);
  // Write to stderr, because no element is left to post a warning.
  if (const std::size_t lost = backlog_.size() + static_cast<std::size_t>(unreported_losses_); lost > 0) {
    std::fputs(message("ocellus: {}: lost {} on closing\n", broker_, count_text(lost)).c_str(), stderr);
  }
}

void DeliveryQueue::set_capacity(std::size_t bytes) {
  const Lock lock(mutex_);
  capacity_ = bytes;
}

std::uint64_t DeliveryQueue::post(Message entry) {
  entry.text.shrink_to_fit();
  const Lock lock(mutex_);
  entry.number = ++posted_;
  backlog_bytes_ += bytes_of(entry);
  backlog_.push_back(std::move(entry));
  ++stats_.waiting;
  trim_locked();
  changed_.notify_all();
  return posted_;
}

void DeliveryQueue::trim_locked() {
  while (backlog_bytes_ > capacity_ && backlog_.size() > 1) {
    backlog_bytes_ -= bytes_of(backlog_.front());
    backlog_.pop_front();
    count_loss_locked("the backlog is full");
  }
}

void DeliveryQueue::count_loss_locked(std::string reason) {
  cause_of_loss_ = std::move(reason);
  ++unreported_losses_;
  ++stats_.lost;
  --stats_.waiting;
}

bool DeliveryQueue::is_idle() const {
  const Lock lock(mutex_);
  return backlog_.empty() && batch_.empty();
}

std::size_t DeliveryQueue::pending_locked(std::uint64_t up_to) const {
  const auto count_in = [&](const auto& list) {
    return static_cast<std::size_t>(std::ranges::upper_bound(list, up_to, {}, &Message::number) -
                                    list.begin());
  };
  return count_in(batch_) + count_in(backlog_);
}

void DeliveryQueue::drain(std::uint64_t number, std::chrono::duration<double> timeout,
                          const std::function<bool()>& is_cancelled) {
  Lock lock(mutex_);
  Clock::time_point last_progress = Clock::now();
  for (std::uint64_t delivered = delivered_; pending_locked(number) > 0 && !is_cancelled();) {
    if (std::exchange(delivered, delivered_) != delivered_) last_progress = Clock::now();
    check(Clock::now() - last_progress < timeout, "{}: the stream has ended with {} not delivered: {}",
          broker_, count_text(pending_locked(number)),
          connection_error_.empty() ? "the broker does not answer" : connection_error_);
    changed_.wait_for(lock, 50ms);
  }
}

std::vector<std::string> DeliveryQueue::take_warnings(bool all) {
  const Lock lock(mutex_);
  if (unreported_losses_ > 0 && (all || !last_loss_report_ || Clock::now() > *last_loss_report_ + 10s)) {
    last_loss_report_ = Clock::now();
    warnings_.push_back(message("{}: lost {} ({} in all): {}", broker_,
                                count_text(static_cast<std::size_t>(std::exchange(unreported_losses_, 0))),
                                stats_.lost.load(), cause_of_loss_));
  }
  return std::exchange(warnings_, {});
}

void DeliveryQueue::run(const std::stop_token& stop) {
  for (auto retry_delay = min_retry_delay; !stop.stop_requested();
       retry_delay = std::min(2 * retry_delay, max_retry_delay)) {
    try {
      Log::pipeline().info("connecting to {}", broker_);
      const std::unique_ptr<BrokerLink> link = connect_(stop);
      Log::pipeline().info("connected to {}", broker_);
      // Batches start small. Acknowledgements can be lost with a connection, and a large batch that breaks
      // it each time would be repeated without end.
      for (std::size_t batch_size = 1; !stop.stop_requested();
           batch_size = std::min(2 * batch_size, max_batch_messages)) {
        deliver_batch(*link, batch_size, stop);
        retry_delay = min_retry_delay;
      }
    } catch (const std::exception& error) {
      finish_batch();
      set_connection_error(without_full_stop(error.what()));
    }
    Lock lock(mutex_);
    changed_.wait_for(lock, stop, retry_delay, [] { return false; });
  }
}

void DeliveryQueue::deliver_batch(BrokerLink& link, std::size_t max_messages, const std::stop_token& stop) {
  Lock lock(mutex_);
  changed_.wait_for(lock, stop, 1s, [&] { return !backlog_.empty(); });
  std::erase_if(bans_, [](const auto& ban) { return Clock::now() > ban.second.until; });
  const std::size_t bytes_before = backlog_bytes_;
  while (!backlog_.empty() && batch_.size() < max_messages &&
         bytes_before - backlog_bytes_ < max_batch_bytes) {
    backlog_bytes_ -= bytes_of(backlog_.front());
    if (const auto ban = bans_.find(backlog_.front().topic); ban != bans_.end()) {
      count_loss_locked(ban->second.reason);
    } else {
      batch_.push_back(std::move(backlog_.front()));
    }
    backlog_.pop_front();
  }
  lock.unlock();
  link.deliver(batch_, stop);
  set_connection_error("");
  finish_batch();
}

void DeliveryQueue::finish_batch() {
  const Lock lock(mutex_);
  for (; !batch_.empty(); batch_.pop_back()) {
    Message& entry = batch_.back();
    if (entry.status == Message::Status::delivered) {
      ++delivered_;
      ++stats_.delivered;
      --stats_.waiting;
    } else if (entry.status != Message::Status::waiting) {
      count_loss_locked(
          message("refused for the topic '{}': {}", entry.topic, without_full_stop(entry.rejection)));
      if (entry.status == Message::Status::topic_rejected)
        bans_[entry.topic] = {Clock::now() + ban_time, cause_of_loss_};
    } else {
      backlog_bytes_ += bytes_of(entry);
      backlog_.push_front(std::move(entry));
    }
  }
  trim_locked();
  changed_.notify_all();
}

/// Records the connection's error, or "" after a success. Only the start and the end of an outage produce a
/// warning.
void DeliveryQueue::set_connection_error(const std::string& error) {
  const Lock lock(mutex_);
  if (std::exchange(connection_error_, error).empty() == error.empty()) return;
  stats_.failing += error.empty() ? -1 : 1;
  if (warnings_.size() == max_warnings) warnings_.erase(warnings_.begin());
  warnings_.push_back(error.empty() ? message("{}: delivering again", broker_)
                                    : message("{}: {}; keeping messages and trying again", broker_, error));
}

}  // namespace ocellus
