#pragma once

#include <deque>

#include "elements/support/refs.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// The bounded queue of frames between a source's steps and one output. It does no locking of its own.
///
/// An output that only writes results gets buffers without their pixels, so it can fall much further behind
/// than one that needs images. When a live source fills the queue, the oldest frame without an event is
/// dropped.
class HandOff {
 public:
  struct Item {
    /// Exactly one of these is set.
    Ref<GstSample> sample;
    Ref<GstEvent> camera_event;
    std::size_t bytes = 0;
    /// True if the frame has an analytics event, such as a line crossing, and the output acts on events.
    bool has_wanted_event = false;
    /// The output would write something for this frame, so to drop it is a loss.
    bool is_needed = true;
  };

  explicit HandOff(const Output& output);

  bool empty() const { return items_.empty(); }
  /// Whether a source that is not live has to wait before it adds a frame.
  bool is_full() const;
  /// Adds a frame, and drops older ones to stay within the bound.
  void push(GstSample* sample);
  void push_camera_event(GstEvent* event);
  Item pop();
  /// Returns a frame that could not be written to the front of the queue.
  void put_back(Item item);
  /// Counts an item that has left the queue and will not be written.
  void drop(const Item& item) { dropped_ += item.is_needed ? 1 : 0; }
  void drop_all();
  /// How many needed frames have been dropped since the last call.
  std::int64_t take_dropped();

 private:
  bool exceeds_limit(std::size_t multiple) const;
  void trim();

  /// The types and labels of the events that the output takes; empty for all.
  std::vector<std::string> events_;
  bool needs_pixels_;
  bool acts_on_events_;
  bool needs_only_events_;
  /// True if the output may write something even for a frame with no results.
  bool needs_empty_frames_;
  std::deque<Item> items_;
  std::size_t bytes_ = 0;
  std::int64_t dropped_ = 0;
};

}  // namespace ocellus::pipeline
