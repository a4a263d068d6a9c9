#include "elements/base/frame_queue.hpp"

#include <algorithm>

namespace ocellus {
namespace {

/// The limit on queued events. Only a run of gap events, with downstream blocked, reaches it.
constexpr std::size_t max_events = 256;

bool is_done(const FrameQueue::Entry& entry) { return !entry.progress || entry.progress->done; }

}  // namespace

void FrameQueue::interrupt() {
  const std::scoped_lock lock(mutex_);
  interrupted_ = true;
  head_done_.notify_all();
  entry_left_.notify_all();
}

void FrameQueue::resume() {
  clear();
  const std::scoped_lock lock(mutex_);
  interrupted_ = false;
}

void FrameQueue::clear() {
  // Destroy the entries after unlocking: a Finish's destructor may wait for jobs, which need the lock.
  std::deque<Entry> dropped;
  const std::scoped_lock lock(mutex_);
  dropped.swap(entries_);
  frames_ = 0;
}

bool FrameQueue::wait_for_room(std::size_t frames) {
  std::unique_lock lock(mutex_);
  entry_left_.wait(lock, [&] { return interrupted_ || frames_ < frames; });
  return !interrupted_;
}

bool FrameQueue::wait_until_drained() {
  std::unique_lock lock(mutex_);
  entry_left_.wait(lock, [&] { return interrupted_ || (entries_.empty() && !sending_); });
  return !interrupted_;
}

bool FrameQueue::is_full_and_waiting(std::size_t frames) {
  std::unique_lock lock(mutex_);
  // If the oldest entry is done it is about to leave, but it may be an event, which makes no room for a
  // frame.
  entry_left_.wait(lock, [&] { return interrupted_ || frames_ < frames || !is_done(entries_.front()); });
  return !interrupted_ && frames_ >= frames;
}

int FrameQueue::unfinished_frames() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(std::ranges::count_if(entries_, std::not_fn(is_done)));
}

bool FrameQueue::push(Entry entry) {
  std::unique_lock lock(mutex_);
  entry_left_.wait(lock, [&] { return interrupted_ || entries_.size() - frames_ < max_events; });
  if (interrupted_) return false;
  if (entry.buffer) ++frames_;
  entries_.push_back(std::move(entry));
  if (is_done(entries_.front())) head_done_.notify_one();
  return true;
}

std::optional<FrameQueue::Entry> FrameQueue::take() {
  std::unique_lock lock(mutex_);
  head_done_.wait(lock, [&] { return interrupted_ || (!entries_.empty() && is_done(entries_.front())); });
  if (interrupted_) return std::nullopt;
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  if (entry.buffer) --frames_;
  sending_ = true;
  entry_left_.notify_one();
  return entry;
}

void FrameQueue::sent() {
  const std::scoped_lock lock(mutex_);
  sending_ = false;
  if (entries_.empty()) entry_left_.notify_one();
}

Counters FrameQueue::counters() const {
  const std::scoped_lock lock(mutex_);
  return counters_;
}

void FrameQueue::count(const std::function<void(Counters&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(counters_);
}

FrameTicket::~FrameTicket() {
  const std::scoped_lock lock(queue_->mutex_);
  progress_->done = true;
  progress_->elapsed = FrameQueue::Clock::now() - progress_->start;
  if (!queue_->entries_.empty() && queue_->entries_.front().progress == progress_)
    queue_->head_done_.notify_one();
}

void FrameTicket::fail(const std::exception_ptr& error) {
  const std::scoped_lock lock(queue_->mutex_);
  if (!progress_->error) progress_->error = error;
}

void FrameTicket::count_inference(int batch_size, double computed_share) {
  queue_->count([&](Counters& counters) {
    ++counters.inferences;
    counters.computed += computed_share;
    counters.batches += 1.0 / batch_size;
    counters.largest_batch = std::max(counters.largest_batch, batch_size);
  });
}

void FrameTicket::count_skip() {
  is_skipped_ = true;
  queue_->count([](Counters& counters) { ++counters.skipped; });
}

void FrameTicket::count_states(std::size_t states) {
  queue_->count([&](Counters& counters) { counters.states = states; });
}

}  // namespace ocellus
