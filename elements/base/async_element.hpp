#pragma once

#include "elements/base/element.hpp"
#include "elements/base/frame_queue.hpp"
#include "elements/meta/stream.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The base class of elements that process a frame in other threads while later frames arrive. It keeps
/// frames and events in order, and pushes each as soon as it is done. element.hpp lists what else a subclass
/// must declare.
class AsyncElement : public Element {
 public:
  static GType base_type();

  /// The context in which a frame arrives.
  struct Arrival {
    /// The frame stays in the queue until every holder has released this.
    std::shared_ptr<FrameTicket> ticket;
    /// True if the source is live, so blocking it would lose frames.
    bool live = false;
    /// The number of earlier frames whose jobs have not finished.
    int unfinished = 0;
    /// True for the empty buffer that marks the end of an audio stream. It is pushed downstream only if it
    /// gets results.
    bool closing = false;
  };

  /// What the element requires of the base class. A job is one piece of work on a frame, such as an
  /// inference.
  struct Needs {
    /// How many frames must be inside the element to keep its workers busy.
    int frames_in_flight = 1;
    /// How long a job may wait for its batch to fill. This is added to the reported latency.
    std::chrono::milliseconds deadline{0};
    /// The audio sample rate, or 0 for video. Audio is never dropped, and ends with a `closing` buffer.
    int sample_rate = 0;
  };

  virtual Needs needs() const = 0;
  /// Starts the frame's jobs, which hold the ticket, and returns the callback that stores their results, or
  /// null. Neither the jobs nor the callback may refer to the element. The frame's results can be edited only
  /// until a job takes a reference to the buffer.
  virtual Finish begin(const Frame& frame, const Arrival& arrival) = 0;
  /// Runs the queued jobs without waiting for a fuller batch, because something is blocked on their frames.
  virtual void flush_batch() = 0;
  /// Called after a flush has dropped the queued frames.
  virtual void flush() = 0;
};

}  // namespace ocellus
