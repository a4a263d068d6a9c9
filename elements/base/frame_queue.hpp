// The FIFO inside an AsyncElement. Frames and events enter in order, finish in any order, and leave in their
// original order.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "elements/support/refs.hpp"
#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// A callback that stores the output of a frame's jobs in its results. It runs in frame order, in the source
/// pad's task.
using Finish = std::function<void(FrameResults&)>;

/// Statistics since the element last started.
struct Counters {
  std::uint64_t frames = 0;
  /// Frames that were not analysed, or were dropped, because the model could not keep up.
  std::uint64_t skipped = 0;
  std::uint64_t inferences = 0;
  /// The work done, in whole inferences. An incremental inference adds the share that it computed.
  double computed = 0;
  /// The number of batches. Each inference in a batch of four adds a quarter.
  double batches = 0;
  int largest_batch = 0;
  /// The number of streams, tracks and tiles for which state is currently kept.
  std::uint64_t states = 0;
};

class FrameQueue {
 public:
  using Clock = std::chrono::steady_clock;

  /// The progress of one frame's jobs. The queue's lock protects it until `done` is set.
  struct Progress {
    bool done = false;
    std::exception_ptr error;
    Clock::time_point start = Clock::now();
    Clock::duration elapsed{};
  };

  /// A frame or an event.
  struct Entry {
    Ref<GstBuffer> buffer;
    Finish finish;
    std::shared_ptr<Progress> progress;
    Ref<GstEvent> event;
  };

  /// Wakes every waiting thread, and makes waits fail until resume(). A new queue starts interrupted.
  void interrupt();
  /// Both drop all entries, and resume() also ends the interruption. Jobs of dropped frames can still finish
  /// safely.
  void resume();
  void clear();

  /// These two return false if they were interrupted.
  bool wait_for_room(std::size_t frames);
  bool wait_until_drained();
  /// True if the queue holds at least `frames` frames and the oldest is still waiting for its jobs.
  bool is_full_and_waiting(std::size_t frames);
  int unfinished_frames() const;
  /// Drops the entry and returns false while the queue is interrupted.
  bool push(Entry entry);

  /// Waits until the oldest entry is done, and removes it. The queue is not drained until sent() is called.
  std::optional<Entry> take();
  void sent();

  Counters counters() const;
  void count(const std::function<void(Counters&)>& change);

 private:
  friend class FrameTicket;

  mutable std::mutex mutex_;
  /// These signal that the oldest entry is done, and that an entry has left the queue.
  std::condition_variable head_done_;
  std::condition_variable entry_left_;
  std::deque<Entry> entries_;
  std::size_t frames_ = 0;
  bool sending_ = false;
  bool interrupted_ = true;
  Counters counters_;
};

/// Keeps a frame in the queue. The frame's jobs share the ticket, and the frame is done when the last of them
/// releases it. A ticket does not refer to the element, so it may outlive the element.
class FrameTicket {
 public:
  explicit FrameTicket(std::shared_ptr<FrameQueue> queue) : queue_(std::move(queue)) {}
  ~FrameTicket();
  FrameTicket(const FrameTicket&) = delete;
  FrameTicket& operator=(const FrameTicket&) = delete;

  const std::shared_ptr<FrameQueue::Progress>& progress() const { return progress_; }
  /// Records an error. When the frame reaches the head of the queue, its first error is posted and the frame
  /// is dropped.
  void fail(const std::exception_ptr& error);
  void count_inference(int batch_size, double computed_share = 1);
  /// Only the streaming thread may call count_skip() and is_skipped().
  void count_skip();
  bool is_skipped() const { return is_skipped_; }
  void count_states(std::size_t states);

 private:
  std::shared_ptr<FrameQueue> queue_;
  bool is_skipped_ = false;
  std::shared_ptr<FrameQueue::Progress> progress_ = std::make_shared<FrameQueue::Progress>();
};

}  // namespace ocellus
