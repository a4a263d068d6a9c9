#include "elements/publish/delivery_queue.hpp"

#include <algorithm>
#include <utility>

#include "elements/support/logging.hpp"
#include "models/support/text.hpp"

namespace ocellus {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_batch_bytes = 1 << 20;
/// How long a topic that the broker has rejected is not tried again.
constexpr auto ban_time = 30s;
constexpr std::chrono::steady_clock::duration min_retry_delay = 250ms;
constexpr std::chrono::steady_clock::duration max_early_retry_delay = 2s;
/// After a refusal the queue pauses, and then sends one message at a time for a while. If more were in
/// flight, the broker might refuse one and take the next.
constexpr auto refusal_pause = 100ms;
constexpr auto one_at_a_time_period = 2s;
/// Refusals that last longer than this are an outage.
constexpr auto max_quiet_refusal_time = 5s;
/// A message that fails for this long, for no stated reason, is given up so that the others can pass.
constexpr auto max_failure_time = 60s;

}  // namespace

DeliveryQueue::DeliveryQueue(const Settings& settings, Connect connect)
    : broker_(settings.broker),
      max_batch_(settings.max_batch),
      max_retry_delay_(settings.max_retry_delay),
      connect_(std::move(connect)),
      stats_(broker_stats(broker_)),
      backlog_(stats_),
      warnings_(broker_, backlog_, saver_) {
  if (!settings.state.empty()) saver_.emplace(backlog_, settings.state, settings.destination);
}

DeliveryQueue::~DeliveryQueue() {
  thread_ = {};
  saver_.reset();
  if (!error_.empty()) --stats_.failing;
  warnings_.print_last_losses();
}

void DeliveryQueue::attach(const std::string& output, std::size_t capacity) {
  backlog_.set_capacity(output, capacity);
  const Lock lock(mutex_);
  ++elements_;
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void DeliveryQueue::detach() {
  const Lock lock(mutex_);
  --elements_;
}

void DeliveryQueue::claim(const std::string& stream) {
  const Lock lock(mutex_);
  if (saver_) saver_->claim(stream);
  changed_.notify_all();
}

std::int64_t DeliveryQueue::post(Message entry) {
  const Lock lock(mutex_);
  changed_.notify_all();
  return backlog_.add(std::move(entry));
}

bool DeliveryQueue::wait_for_room(const Message& entry, const Patience& patience) {
  return wait_until([&] { return backlog_.has_room_for(entry); }, patience);
}

bool DeliveryQueue::drain(std::int64_t number, const Patience& patience) {
  return wait_until([&] { return backlog_.count(number) == 0; }, patience);
}

bool DeliveryQueue::wait_until(const std::function<bool()>& is_done, const Patience& patience) {
  if (saver_) saver_->adopt_claimed();
  Lock lock(mutex_);
  Clock::time_point last_progress = Clock::now();
  for (std::uint64_t delivered = delivered_; !is_done() && !patience.is_cancelled();) {
    if (std::exchange(delivered, delivered_) != delivered_) last_progress = Clock::now();
    if (Clock::now() - last_progress >= patience.timeout) return false;
    changed_.wait_for(lock, 50ms);
  }
  return true;
}

std::string DeliveryQueue::describe_undelivered(std::int64_t number) const {
  const std::size_t count = backlog_.count(number);
  if (count == 0) return "";
  const Lock lock(mutex_);
  return message("{} not delivered: {}", count_text(count),
                 error_.empty() ? "it is slow, or does not answer" : error_);
}

bool DeliveryQueue::save() {
  if (saver_) saver_->save_all();
  // Other streams may have posted since. If the disk works, their messages will be saved too.
  return backlog_.unsaved_count() == 0 || (saver_ && saver_->error().empty());
}

std::string DeliveryQueue::error() const {
  const Lock lock(mutex_);
  return error_.empty() ? "" : message("{}: {}", broker_, error_);
}

std::int64_t DeliveryQueue::take_lost_count(const std::string& output, const std::string& stream) {
  return backlog_.take_lost_count(output, stream);
}

std::vector<std::string> DeliveryQueue::take_warnings(bool all) {
  const Lock lock(mutex_);
  return warnings_.take(all);
}

void DeliveryQueue::log(const char* what) const {
  const Lock lock(mutex_);
  if (elements_ > 0) Log::pipeline().info("{} {}", what, broker_);
}

void DeliveryQueue::pause(Clock::duration time, const std::stop_token& stop) {
  Lock lock(mutex_);
  changed_.wait_for(lock, stop, time, [] { return false; });
}

/// Records why nothing is delivered, or "" after a success. Only the start and the end of an outage produce a
/// warning.
void DeliveryQueue::set_error(const std::string& error) {
  const Lock lock(mutex_);
  if (std::exchange(error_, error).empty() == error.empty()) return;
  stats_.failing += error.empty() ? -1 : 1;
  warnings_.add(broker_ + ": " +
                (error.empty() ? "delivering again" : error + "; keeping messages and trying again"));
}

void DeliveryQueue::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    Clock::duration requested_delay{};
    try {
      log("connecting to");
      const std::unique_ptr<BrokerLink> link = connect_(stop);
      log("connected to");
      deliver_all(*link, stop);
    } catch (const std::exception& error) {
      finish_batch();
      set_error(without_full_stop(error.what()));
      if (const auto* request = dynamic_cast<const RetryAfter*>(&error)) requested_delay = request->delay;
    }
    pause(std::max(next_retry_delay(), requested_delay), stop);
  }
}

DeliveryQueue::Clock::duration DeliveryQueue::next_retry_delay() {
  if (retry_delay_ == Clock::duration::zero()) outage_start_ = Clock::now();
  // A longer pause adds at most a tenth to the time that the messages have waited.
  const Clock::duration limit =
      std::clamp((Clock::now() - outage_start_) / 10, max_early_retry_delay, max_retry_delay_);
  return retry_delay_ = std::clamp(2 * retry_delay_, min_retry_delay, limit);
}

void DeliveryQueue::pass_on_warning(const BrokerLink& link) {
  const std::string warning = link.warning();
  if (warning.empty() || std::exchange(link_warning_, warning) == warning) return;
  const Lock lock(mutex_);
  warnings_.add(message("{}: {}", broker_, warning));
}

void DeliveryQueue::deliver_all(BrokerLink& link, const std::stop_token& stop) {
  Clock::time_point next_adoption = Clock::now() + BacklogSaver::claim_time;
  Clock::time_point one_at_a_time_until;
  // Batches start small. Acknowledgements can be lost with a connection, and a large batch that breaks it
  // each time would be repeated without end.
  for (std::size_t batch_size = 1; !stop.stop_requested();) {
    if (saver_ && Clock::now() > next_adoption) {
      saver_->adopt_abandoned();
      next_adoption = Clock::now() + BacklogSaver::claim_time;
    }
    take_batch(batch_size, stop);
    link.deliver(batch_, stop);
    retry_delay_ = {};
    pass_on_warning(link);
    const std::string refusal = finish_batch();
    if (!refused_since_) {
      set_error("");
    } else if (!refusal.empty() && Clock::now() > *refused_since_ + max_quiet_refusal_time) {
      set_error("it refuses messages: " + refusal);
    }
    if (!refusal.empty()) {
      pause(refusal_pause, stop);
      one_at_a_time_until = Clock::now() + one_at_a_time_period;
    }
    batch_size = Clock::now() < one_at_a_time_until ? 1 : std::min(2 * batch_size, max_batch_);
  }
}

void DeliveryQueue::take_batch(std::size_t max_messages, const std::stop_token& stop) {
  Lock lock(mutex_);
  const auto has_claims = [&] { return saver_ && saver_->has_claims(); };
  changed_.wait_for(lock, stop, 1s, [&] { return backlog_.count() > 0 || has_claims(); });
  while (has_claims()) {
    lock.unlock();
    saver_->adopt_claimed();
    lock.lock();
  }
  std::vector<Message> taken = backlog_.take(max_messages, max_batch_bytes);
  lock.unlock();

  if (saver_) saver_->load(taken);
  std::erase_if(bans_, [](const auto& ban) { return Clock::now() > ban.second.until; });
  for (Message& entry : taken) {
    if (entry.status == Message::Status::rejected) {
      backlog_.lose(entry, entry.rejection);
    } else if (const auto ban = bans_.find(entry.topic); ban != bans_.end()) {
      backlog_.lose(entry, ban->second.reason);
    } else {
      batch_.push_back(std::move(entry));
    }
  }
}

/// Returns the reason if the broker has refused a message that it may take later.
std::string DeliveryQueue::finish_batch() {
  using enum Message::Status;
  const bool gives_up = refused_since_ && Clock::now() > *refused_since_ + max_failure_time;
  std::string refusal;
  bool has_progress = false;
  const Lock lock(mutex_);
  for (const Message& entry : std::exchange(batch_, {})) {
    if (entry.status == rejected || entry.status == topic_rejected || (entry.status == failed && gives_up)) {
      const std::string cause =
          message("refused{}: {}", entry.topic.empty() ? "" : message(" for the topic '{}'", entry.topic),
                  without_full_stop(entry.rejection));
      if (entry.status == topic_rejected) bans_[entry.topic] = {Clock::now() + ban_time, cause};
      backlog_.lose(entry, cause);
      has_progress = true;
      continue;
    }
    if (entry.status == throttled || entry.status == failed) refusal = without_full_stop(entry.rejection);
    if (entry.status == delivered) ++delivered_;
    has_progress |= entry.status == delivered;
    backlog_.settle(entry);
  }
  if (has_progress) refused_since_.reset();
  if (!has_progress && !refusal.empty() && !refused_since_) refused_since_ = Clock::now();
  changed_.notify_all();
  return refusal;
}

}  // namespace ocellus
