// The asynchronous base's one FIFO. Frames and events enter in order, finish in any order, and leave in
// order.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "elements/support/refs.hpp"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Puts what a frame's jobs found into its results. It runs in frame order, but not in the streaming thread.
using Finish = std::function<void(FrameResults&)>;

/// Since the element last started.
struct Counters {
  std::uint64_t frames = 0;
  /// Frames that were not analysed, or were dropped, because the model could not keep up.
  std::uint64_t skipped = 0;
  std::uint64_t inferences = 0;
  /// An inference in a batch of four counts as a quarter.
  double batches = 0;
  int largest_batch = 0;
  /// The streams, tracks and tiles for which something is remembered now.
  std::uint64_t owners = 0;
};

class FrameQueue {
 public:
  using Clock = std::chrono::steady_clock;

  /// Under the queue's lock until it is done.
  struct Progress {
    bool done = false;
    std::exception_ptr error;
    Clock::time_point start = Clock::now();
    Clock::duration took{};
  };

  /// A frame or an event.
  struct Entry {
    Ref<GstBuffer> buffer;
    Finish finish;
    std::shared_ptr<Progress> progress;
    Ref<GstEvent> event;
  };

  /// Every wait ends, and fails until resume(). A new queue is interrupted.
  void interrupt();
  /// Drops all entries. Jobs that end later mark entries that no one reads.
  void resume();
  void clear();

  /// These two are false if they were interrupted.
  bool wait_for_room(std::size_t frames);
  bool wait_until_drained();
  /// Whether it holds that many frames, and the oldest still waits for its jobs.
  bool held_up(std::size_t frames) const;
  int unfinished_frames() const;
  /// False, and the entry is dropped, while the queue is interrupted.
  bool push(Entry entry);

  /// Waits for the oldest entry to be done. It still counts as queued until sent().
  std::optional<Entry> take();
  void sent();

  Counters counters() const;
  void count(const std::function<void(Counters&)>& change);

 private:
  friend class FrameTicket;

  mutable std::mutex mutex_;
  std::condition_variable head_done_;
  std::condition_variable entry_left_;
  std::deque<Entry> entries_;
  std::size_t frames_ = 0;
  bool sending_ = false;
  bool interrupted_ = true;
  Counters counters_;
};

/// Holds a frame in the queue. Its jobs share the ticket, and the frame is done when the last of them lets
/// go. It does not refer to the element, so it may outlive it.
class FrameTicket {
 public:
  explicit FrameTicket(std::shared_ptr<FrameQueue> queue) : queue_(std::move(queue)) {}
  ~FrameTicket();
  FrameTicket(const FrameTicket&) = delete;
  FrameTicket& operator=(const FrameTicket&) = delete;

  const std::shared_ptr<FrameQueue::Progress>& progress() const { return progress_; }
  /// The first error is posted when the frame's turn comes, in place of the frame.
  void fail(const std::exception_ptr& error);
  void count_inference(int batch_size);
  /// These two are for the streaming thread.
  void count_skip();
  bool is_skipped() const { return is_skipped_; }
  void count_states(std::size_t owners);

 private:
  std::shared_ptr<FrameQueue> queue_;
  bool is_skipped_ = false;
  std::shared_ptr<FrameQueue::Progress> progress_ = std::make_shared<FrameQueue::Progress>();
};

}  // namespace ocellus
