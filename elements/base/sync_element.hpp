#pragma once

#include "elements/base/element.hpp"
#include "elements/meta/stream.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// An element that finishes each frame in the thread that brought it. See element.hpp for what else it needs.
class SyncElement : public Element {
 public:
  static GType base_type();

  virtual void process(const Frame& frame) = 0;
  /// The stream has ended. What is thrown here still reaches the bus, unlike in a destructor.
  virtual void end_of_stream() {}
};

}  // namespace ocellus
