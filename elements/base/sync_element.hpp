#pragma once

#include "elements/base/element.hpp"
#include "elements/meta/stream.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The base class of elements that process each frame in the streaming thread. element.hpp lists what else a
/// subclass must declare.
class SyncElement : public Element {
 public:
  static GType base_type();

  virtual void process(const Frame& frame) = 0;
  /// Called with camera-down and camera-up, which come between frames or before the first. The results have a
  /// stream, a capture time and that one event. Only a live source has them.
  virtual void process_camera_event(const FrameResults& /*results*/) {}
  /// Whether a frame or a camera's event goes on downstream, once it has been processed.
  virtual bool passes(const FrameResults& /*results*/) const { return true; }
  /// Called about once a second in a live source's output that gets no frames, so that the element can post
  /// its warnings and its DeliveryReport.
  virtual void report() {}
  /// Called at EOS. An exception from here still reaches the bus, unlike one from a destructor.
  virtual void end_of_stream() {}
};

}  // namespace ocellus
