#pragma once

#include "elements/base/element.hpp"
#include "elements/base/frame_queue.hpp"
#include "elements/meta/stream.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// An element whose work on a frame goes on in other threads while later frames arrive. The base keeps frames
/// and events in order, and sends each as soon as it is done. See element.hpp for what else the class needs.
class AsyncElement : public Element {
 public:
  static GType base_type();

  struct Arrival {
    std::shared_ptr<FrameTicket> ticket;
    /// The source cannot be made to wait.
    bool live = false;
    /// How many earlier frames still have jobs.
    int unfinished = 0;
    /// The buffer is empty, and marks the end of the stream. It is sent on only if it gets results.
    bool closing = false;
  };

  struct Needs {
    /// How many frames must be inside the element to keep its workers busy.
    int frames_in_flight = 1;
    /// How long a job may wait on purpose.
    std::chrono::milliseconds deadline{0};
    /// Of sound; 0 for video. Sound is never dropped, and gets a closing buffer.
    int sample_rate = 0;
  };

  virtual Needs needs() const = 0;
  /// Starts the frame's jobs, which hold the ticket. The result may be null. Neither may refer to the
  /// element. The frame's results can be edited only until a job takes a reference to the buffer.
  virtual Finish begin(const Frame& frame, const Arrival& arrival) = 0;
  /// Something waits for the frames so far, so their jobs must not wait for more.
  virtual void flush_batch() = 0;
  /// The frames so far have been dropped.
  virtual void flush() = 0;
};

}  // namespace ocellus
