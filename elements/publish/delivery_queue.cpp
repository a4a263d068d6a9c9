#include "elements/publish/delivery_queue.hpp"

#include <algorithm>
#include <cstdio>

namespace ocellus {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_batch_letters = 256;
constexpr std::size_t max_batch_bytes = 1 << 20;
constexpr std::size_t max_news = 16;
constexpr auto ban_time = 30s;
constexpr auto first_retry = 250ms;
constexpr auto longest_retry = 2000ms;

std::size_t bytes_of(const Message& letter) {
  return sizeof letter + letter.topic.size() + letter.stream.size() + letter.text.size();
}

std::string messages(std::size_t count) { return message("{} message{}", count, count == 1 ? "" : "s"); }

/// Libraries end their messages as sentences, and ours go on.
std::string as_clause(std::string text) {
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

DeliveryQueue::DeliveryQueue(std::string broker, Connect connect)
    : broker_(std::move(broker)),
      connect_(std::move(connect)),
      counts_(broker_stats(broker_)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

DeliveryQueue::~DeliveryQueue() {
  thread_.request_stop();
  thread_.join();
  if (!trouble_.empty()) --counts_.failing;
  counts_.waiting -= std::ssize(backlog_);
  counts_.lost += std::ssize(backlog_);
  // No element is left whose bus could say so.
  if (const std::size_t lost = backlog_.size() + static_cast<std::size_t>(unreported_losses_); lost > 0) {
    std::fputs(message("ocellus: {}: lost {} on closing\n", broker_, messages(lost)).c_str(), stderr);
  }
}

void DeliveryQueue::set_capacity(std::size_t bytes) {
  const Lock lock(mutex_);
  capacity_ = bytes;
}

std::uint64_t DeliveryQueue::post(Message letter) {
  letter.text.shrink_to_fit();
  const Lock lock(mutex_);
  letter.number = ++posted_;
  backlog_bytes_ += bytes_of(letter);
  backlog_.push_back(std::move(letter));
  ++counts_.waiting;
  trim_locked();
  changed_.notify_all();
  return posted_;
}

void DeliveryQueue::trim_locked() {
  while (backlog_bytes_ > capacity_ && backlog_.size() > 1) {
    backlog_bytes_ -= bytes_of(backlog_.front());
    backlog_.pop_front();
    lose_locked("the backlog is full");
  }
}

void DeliveryQueue::lose_locked(std::string why) {
  cause_of_loss_ = std::move(why);
  ++unreported_losses_;
  ++counts_.lost;
  --counts_.waiting;
}

bool DeliveryQueue::is_idle() const {
  const Lock lock(mutex_);
  return backlog_.empty() && batch_.empty();
}

std::size_t DeliveryQueue::unsettled_locked(std::uint64_t up_to) const {
  const auto among = [&](const auto& letters) {
    return static_cast<std::size_t>(std::ranges::upper_bound(letters, up_to, {}, &Message::number) -
                                    letters.begin());
  };
  return among(batch_) + among(backlog_);
}

void DeliveryQueue::drain(std::uint64_t number, std::chrono::duration<double> patience,
                          const std::function<bool()>& abandoned) {
  Lock lock(mutex_);
  Clock::time_point last_headway = Clock::now();
  for (std::uint64_t delivered = delivered_; unsettled_locked(number) > 0 && !abandoned();) {
    if (std::exchange(delivered, delivered_) != delivered_) last_headway = Clock::now();
    check(Clock::now() - last_headway < patience, "{}: the stream has ended with {} not delivered: {}",
          broker_, messages(unsettled_locked(number)),
          trouble_.empty() ? "the broker does not answer" : trouble_);
    changed_.wait_for(lock, 50ms);
  }
}

std::vector<std::string> DeliveryQueue::take_warnings(bool all) {
  const Lock lock(mutex_);
  if (unreported_losses_ > 0 && (all || !last_loss_report_ || Clock::now() > *last_loss_report_ + 10s)) {
    last_loss_report_ = Clock::now();
    news_.push_back(message("{}: lost {} ({} in all): {}", broker_,
                            messages(static_cast<std::size_t>(std::exchange(unreported_losses_, 0))),
                            counts_.lost.load(), cause_of_loss_));
  }
  return std::exchange(news_, {});
}

void DeliveryQueue::run(const std::stop_token& stop) {
  for (auto pause = first_retry; !stop.stop_requested(); pause = std::min(2 * pause, longest_retry)) {
    try {
      const std::unique_ptr<BrokerLink> link = connect_(stop);
      // Batches start small. Acknowledgements can be lost with a connection, and a large batch that breaks
      // it each time would be repeated without end.
      for (std::size_t letters = 1; !stop.stop_requested();
           letters = std::min(2 * letters, max_batch_letters)) {
        carry_batch(*link, letters, stop);
        pause = first_retry;
      }
    } catch (const std::exception& error) {
      settle_batch();
      note_trouble(as_clause(error.what()));
    }
    Lock lock(mutex_);
    changed_.wait_for(lock, stop, pause, [] { return false; });
  }
}

void DeliveryQueue::carry_batch(BrokerLink& link, std::size_t max_letters, const std::stop_token& stop) {
  Lock lock(mutex_);
  changed_.wait_for(lock, stop, 1s, [&] { return !backlog_.empty(); });
  std::erase_if(bans_, [](const auto& ban) { return Clock::now() > ban.second.until; });
  const std::size_t bytes_before = backlog_bytes_;
  while (!backlog_.empty() && batch_.size() < max_letters &&
         bytes_before - backlog_bytes_ < max_batch_bytes) {
    backlog_bytes_ -= bytes_of(backlog_.front());
    if (const auto ban = bans_.find(backlog_.front().topic); ban != bans_.end()) {
      lose_locked(ban->second.why);
    } else {
      batch_.push_back(std::move(backlog_.front()));
    }
    backlog_.pop_front();
  }
  lock.unlock();
  link.deliver(batch_, stop);
  note_trouble("");
  settle_batch();
}

void DeliveryQueue::settle_batch() {
  const Lock lock(mutex_);
  for (; !batch_.empty(); batch_.pop_back()) {
    Message& letter = batch_.back();
    if (letter.status == Message::Status::delivered) {
      ++delivered_;
      ++counts_.delivered;
      --counts_.waiting;
    } else if (letter.status != Message::Status::waiting) {
      lose_locked(message("refused for the topic '{}': {}", letter.topic, as_clause(letter.rejection)));
      if (letter.status == Message::Status::topic_rejected)
        bans_[letter.topic] = {Clock::now() + ban_time, cause_of_loss_};
    } else {
      backlog_bytes_ += bytes_of(letter);
      backlog_.push_front(std::move(letter));
    }
  }
  trim_locked();
  changed_.notify_all();
}

/// Only the start and the end of an outage are news.
void DeliveryQueue::note_trouble(const std::string& trouble) {
  const Lock lock(mutex_);
  if (std::exchange(trouble_, trouble).empty() == trouble.empty()) return;
  counts_.failing += trouble.empty() ? -1 : 1;
  if (news_.size() == max_news) news_.erase(news_.begin());
  news_.push_back(trouble.empty() ? message("{}: delivering again", broker_)
                                  : message("{}: {}; keeping messages and trying again", broker_, trouble));
}

}  // namespace ocellus
